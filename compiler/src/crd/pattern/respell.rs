//! Go's regular expressions, respelled for `regex-syntax`.
//!
//! Both match in linear time and prefer the same match, but read some text differently. In Go, `\d`,
//! `\w`, `\s` and `\b` are ASCII, classes neither nest nor subtract, and a stray `{` is a letter.

use std::fmt::Write;

const MAX_REPEAT: u32 = 1000;

/// The expression as `regex-syntax` spells it, unless Go refuses it.
pub(super) fn respell(source: &str) -> Option<String> {
    let mut respelling = Respelling { rest: source, out: String::new() };
    respelling.all().map(|()| respelling.out)
}

struct Respelling<'s> {
    rest: &'s str,
    out: String,
}

impl<'s> Respelling<'s> {
    fn all(&mut self) -> Option<()> {
        let mut follows_repeat = false;
        while !self.rest.is_empty() {
            let is_repeat = self.repeat()?;
            // `a**` is an error in Go.
            if is_repeat && follows_repeat {
                return None;
            }
            follows_repeat = is_repeat;
            if !is_repeat {
                self.atom()?;
            }
        }
        Some(())
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'s str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end)?;
        Some(taken)
    }

    fn copy(&mut self, len: usize) {
        self.out.push_str(&self.rest[..len]);
        self.rest = &self.rest[len..];
    }

    fn literal(&mut self, c: char) {
        // Writing to a string cannot fail.
        let _ = write!(self.out, "\\x{{{:x}}}", u32::from(c));
    }

    /// Copies a repetition operator, and tells whether there was one.
    fn repeat(&mut self) -> Option<bool> {
        let len = match self.rest.as_bytes()[0] {
            b'*' | b'+' | b'?' => 1,
            b'{' => {
                let len = self.rest[1..].bytes().take_while(|b| matches!(b, b'0'..=b'9' | b','));
                let (counts, after) = self.rest[1..].split_at(len.count());
                let (min, max) = counts.split_once(',').unwrap_or((counts, ""));
                let is_count = |n: &str| !n.contains(',') && (n == "0" || !n.starts_with('0'));
                if !after.starts_with('}') || min.is_empty() || !is_count(min) || !is_count(max) {
                    return Some(false);
                }
                for count in [min, max].into_iter().filter(|count| !count.is_empty()) {
                    count.parse::<u32>().ok().filter(|&n| n <= MAX_REPEAT)?;
                }
                counts.len() + 2
            }
            _ => return Some(false),
        };
        self.copy(len + usize::from(self.rest[len..].starts_with('?')));
        Some(true)
    }

    fn atom(&mut self) -> Option<()> {
        if self.eat("\\Q") {
            let quoted = self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c));
        } else if self.eat("(?P<") || self.eat("(?<") {
            let name = self.until(">").filter(|name| !name.is_empty())?;
            name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_').then_some(())?;
            self.out.push('(');
        } else if let Some(rest) = self.rest.strip_prefix("(?") {
            let flags = rest.bytes().take_while(|flag| b"imsU-".contains(flag)).count();
            rest[flags..].starts_with([':', ')']).then(|| self.copy(flags + 3))?;
        } else if self.rest.starts_with("\\b") || self.rest.starts_with("\\B") {
            self.out.push_str("(?-u:");
            self.copy(2);
            self.out.push(')');
        } else if self.rest.starts_with("\\A") || self.rest.starts_with("\\z") {
            self.copy(2);
        } else if self.rest.starts_with(['^', '$', '.', '|', '(', ')']) {
            self.copy(1);
        } else if self.eat("[") {
            self.class()?;
        } else if !self.named_class()? {
            let c = self.character()?;
            self.literal(c);
        }
        Some(())
    }

    /// The rest of a class in brackets.
    fn class(&mut self) -> Option<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            if let Some(len) = self.rest.strip_prefix("[:").and_then(|rest| rest.find(":]")) {
                let name =
                    self.rest[2..2 + len].strip_prefix('^').unwrap_or(&self.rest[2..2 + len]);
                let known = "alnum alpha ascii blank cntrl digit graph lower print punct space upper \
                             word xdigit";
                known.split(' ').any(|known| known == name).then(|| self.copy(len + 4))?;
            } else if !self.named_class()? {
                let low = self.character()?;
                self.literal(low);
                if !self.rest.starts_with("-]") && self.eat("-") {
                    let high = self.character()?;
                    self.out.push('-');
                    self.literal(high);
                }
            }
            if self.eat("]") {
                self.out.push(']');
                return Some(());
            }
        }
    }

    /// Respells `\d`, `\pL` and their like, and tells whether there was one.
    fn named_class(&mut self) -> Option<bool> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Some(false) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b's' => "\\t\\n\\f\\r ",
            b'w' => "0-9A-Za-z_",
            b'p' => "",
            _ => return Some(false),
        };
        self.rest = &self.rest[2..];
        let mut is_negated = letter.is_ascii_uppercase();
        let mut members = members.to_owned();
        if members.is_empty() {
            let braced = self.eat("{");
            is_negated ^= braced && self.eat("^");
            let name = if braced { self.until("}")?.to_owned() } else { self.next()?.to_string() };
            name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_').then_some(())?;
            members = format!("\\p{{{name}}}");
        }
        self.out.extend([if is_negated { "[^" } else { "[" }, &members, "]"]);
        Some(true)
    }

    /// One character, escaped or not.
    fn character(&mut self) -> Option<char> {
        if !self.eat("\\") {
            return self.next();
        }
        let number = |digits: &str, radix| {
            let is_plain = digits.chars().all(|digit| digit.is_digit(radix));
            char::from_u32(u32::from_str_radix(digits, radix).ok().filter(|_| is_plain)?)
        };
        let octal = self.rest.bytes().take(3).take_while(|b| matches!(b, b'0'..=b'7')).count();
        // A lone digit other than 0 would be a backreference.
        if octal > 1 || self.rest.starts_with('0') {
            return number(self.take(octal)?, 8);
        }
        match self.next()? {
            'x' if self.eat("{") => number(self.until("}")?, 16),
            'x' => number(self.take(2)?, 16),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Some(c),
            c => "afnrtv".find(c).map(|at| char::from(b"\x07\x0c\n\r\t\x0b"[at])),
        }
    }

    fn take(&mut self, len: usize) -> Option<&'s str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(len)?;
        Some(taken)
    }
}
