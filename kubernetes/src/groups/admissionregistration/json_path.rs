//! Recognises kubectl's dialect of JSONPath, in which a policy's status points at its own fields.

use bumpalo::Bump;

/// Filters nest only by their brackets, and no real path has more than a few.
const MAX_DEPTH: u32 = 32;

/// Whether the text is a template once it is put in braces.
pub(super) fn is_json_path(text: &str, arena: &Bump) -> bool {
    Dialect { arena, depth: 0 }.admits(format_args!("{text}"))
}

#[derive(Clone, Copy)]
struct Dialect<'a> {
    arena: &'a Bump,
    depth: u32,
}

impl Dialect<'_> {
    fn admits(self, path: std::fmt::Arguments<'_>) -> bool {
        let template = bumpalo::format!(in self.arena, "{{{}}}", path);
        self.depth < MAX_DEPTH
            && Self { depth: self.depth + 1, ..self }.template(&template).is_some()
    }

    /// Text outside braces stands for itself.
    fn template(self, mut text: &str) -> Option<()> {
        while let Some((_, mut rest)) = text.split_once('{') {
            let mut is_descending = false;
            while !rest.starts_with('}') {
                let (step, descends) = (rest, rest.starts_with(".."));
                rest = self.step(rest).filter(|_| !(descends && is_descending))?;
                is_descending = match descends {
                    true => step.len() == rest.len() + 2,
                    false => is_descending && step.starts_with([' ', '@', '$']),
                };
            }
            text = rest;
        }
        Some(())
    }

    /// What follows the first step.
    fn step(self, text: &str) -> Option<&str> {
        let starts_word = |c: char| c == '_' || c.is_alphanumeric();
        if let Some(rest) = text.strip_prefix("[?(") {
            return self.filter(rest);
        } else if let Some(rest) = text.strip_prefix("..") {
            return Some(if rest.starts_with(starts_word) { after_name(rest) } else { rest });
        }
        let first = text.chars().next()?;
        let rest = &text[first.len_utf8()..];
        match first {
            ' ' | '@' | '$' => Some(rest),
            '.' => Some(after_name(rest)),
            '[' => {
                let (index, rest) = rest.split_once(']')?;
                (!index.contains('\n') && self.is_subscript(index)).then_some(rest)
            }
            '"' | '\'' => after_string(rest, first),
            _ if matches!(first, '+' | '-') || first.is_numeric() => {
                let rest = rest.trim_start_matches(|c: char| c == '.' || c.is_numeric());
                let number = text[..text.len() - rest.len()].parse::<f64>();
                number.is_ok_and(f64::is_finite).then_some(rest)
            }
            _ => starts_word(first).then(|| text.trim_start_matches(|c| !ends_name(c))),
        }
    }

    fn is_subscript(self, text: &str) -> bool {
        let key = text.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
        let is_bound =
            |it: &str| it.is_empty() || !it.starts_with('+') && it.parse::<i64>().is_ok();
        if text.contains(',') {
            text.split(',').all(|it| self.admits(format_args!("[{}]", it.trim_matches(' '))))
        } else if let Some(key) = key.filter(|key| !key.contains('\'')) {
            self.admits(format_args!(".{key}"))
        } else {
            text == "*" || text.matches(':').count() <= 2 && text.split(':').all(is_bound)
        }
    }

    /// What follows a filter. Only its first string can hide a closing parenthesis.
    fn filter(self, text: &str) -> Option<&str> {
        let mut end = text.find([')', '"', '\''])?;
        if let Some(quote) = text[end..].chars().next().filter(|&c| c != ')') {
            end += 1 + closing_quote(&text[end + 1..], quote)?;
            end += text[end..].find(')')?;
        }
        let (test, rest) = (&text[..end], text[end..].strip_prefix(")]")?);
        let is_operator = |c| "!<>=".contains(c);
        let is_path = |path: &str| self.admits(format_args!("{path}"));
        let is_valid = match test.split_once(is_operator) {
            Some((left, right)) if !left.is_empty() && !right.is_empty() => {
                let right = right.trim_start_matches(is_operator);
                is_path(left) && !right.is_empty() && is_path(right)
            }
            _ => is_path(test),
        };
        (is_valid && !test.contains('\n')).then_some(rest)
    }
}

fn ends_name(c: char) -> bool {
    " \t\r\n.,[]$@{}".contains(c)
}

/// What follows a field's name, in which a backslash escapes any character.
fn after_name(text: &str) -> &str {
    let mut is_escaped = false;
    text.trim_start_matches(|c| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && c == '\\';
        was_escaped || !ends_name(c)
    })
}

/// The offset of the first `quote` that follows no backslash.
fn closing_quote(text: &str, quote: char) -> Option<usize> {
    text.match_indices(quote).map(|(at, _)| at).find(|&at| !text[..at].ends_with('\\'))
}

/// What follows the rest of a string with Go's escapes.
fn after_string(text: &str, quote: char) -> Option<&str> {
    let (content, rest) = text.split_at(closing_quote(text, quote)?);
    let mut chars = content.chars();
    while let Some(c) = chars.next() {
        if c == '\n' || c == quote {
            return None;
        } else if c != '\\' {
            continue;
        }
        let escape = chars.next()?;
        let mut number = |digits: usize, radix: u32| {
            (0..digits)
                .try_fold(0, |sum: u32, _| Some(sum * radix + chars.next()?.to_digit(radix)?))
        };
        match escape {
            'x' => _ = number(2, 16)?,
            'u' => _ = char::from_u32(number(4, 16)?)?,
            'U' => _ = char::from_u32(number(8, 16)?)?,
            '0'..='3' => _ = number(2, 8)?,
            _ => (escape == quote || "abfnrtv\\".contains(escape)).then_some(())?,
        }
    }
    Some(&rest[1..])
}
