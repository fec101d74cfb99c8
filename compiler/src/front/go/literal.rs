//! Go's string literals, and the struct tags written in them.

/// The value of a quoted or raw string literal.
pub(super) fn unquote(literal: &str) -> Option<String> {
    if let Some(raw) = literal.strip_prefix('`') {
        return Some(raw.strip_suffix('`')?.replace('\r', ""));
    }
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?;
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let number = |from, to, radix| u32::from_str_radix(escape.get(from..to)?, radix).ok();
        let first = *escape.as_bytes().first()?;
        let len = match first {
            b'x' => 3,
            b'0'..=b'3' => 3,
            b'u' => 5,
            b'U' => 9,
            _ => 1,
        };
        match first {
            b'x' => bytes.push(number(1, len, 16)? as u8),
            b'0'..=b'3' => bytes.push(number(0, len, 8)? as u8),
            b'u' | b'U' => bytes.extend(char::from_u32(number(1, len, 16)?)?.to_string().bytes()),
            _ => {
                let index = b"abfnrtv\\\"".iter().position(|&letter| letter == first)?;
                bytes.push(b"\x07\x08\x0c\n\r\t\x0b\\\""[index]);
            }
        }
        rest = &escape[len..];
    }
    bytes.extend(rest.bytes());
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The value under `key` in a struct tag. Like `reflect.StructTag`, it gives up at a malformed pair.
pub(super) fn struct_tag(mut tag: &str, key: &str) -> Option<String> {
    loop {
        let (name, rest) = tag.trim_start_matches(' ').split_once(':')?;
        if name.is_empty() || name.contains(|c| c <= ' ' || c == '"') || !rest.starts_with('"') {
            return None;
        }
        let mut escaped = false;
        let end = 2 + rest[1..].find(|c| {
            let closes = c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        })?;
        if name == key {
            return unquote(&rest[..end]);
        }
        tag = &rest[end..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_follow_the_go_specification() {
        assert_eq!(unquote(r#""\u65e5\xe6\x9c\xac\U00008a9e\101\t\"""#).unwrap(), "日本語A\t\"");
        assert_eq!(unquote("`a\r\n\\n`").unwrap(), "a\n\\n");
        assert_eq!(unquote(r#""\q""#), None);
        assert_eq!(unquote(r#""\x日""#), None);
    }

    #[test]
    fn a_malformed_pair_hides_the_rest_of_a_struct_tag() {
        assert_eq!(struct_tag(r#"a:"x\"y" json:"n,omitempty""#, "json").unwrap(), "n,omitempty");
        assert_eq!(struct_tag(r#"a:x json:"n""#, "json"), None);
        assert_eq!(struct_tag(r#"json: "n""#, "json"), None);
    }
}
