//! Formats and patterns, and strings close to those that they accept.

use serde_json::{Value, json};

use crate::Choices;

const FORMATS: &[(&str, &[&str])] = &[
    ("bsonobjectid", &["507f1f77bcf86cd799439011"]),
    ("byte", &["YQ==", "YWI=", "YWJj+/+/"]),
    (
        "cidr",
        &["10.0.0.0/8", "010.1.2.3/032", "fe80::1:2/128", "::ffff:1.2.3.4/96", "1:2:3:4:5:6:7:8/0"],
    ),
    (
        "creditcard",
        &["4111 1111 1111 1111", "378282246310005", "30569309025904", "6011111111111117"],
    ),
    ("date", &["2020-02-29", "0000-12-31"]),
    ("date-time", &["2020-02-29T23:59:59Z", "2021-01-01t00:00:00.123+01:00"]),
    ("duration", &["1h30m", "22 ns", "3 Days and 1wk", "-1.5µs", "9223372036854775807s"]),
    (
        "email",
        &["a.b@c.d", "A B <a@b>", "\"a b\"@[1.2.3.4] (c)", "g: a@b;", "a (x) b <c@d> (e\\))"],
    ),
    ("hexcolor", &["#fA0", "00ff00"]),
    ("hostname", &["a-b", "x.example.com", "é€.ab", "1-a.b-c.io"]),
    ("ipv4", &["1.2.3.255", "001.2.3.4", "::ffff:1.2.3.4", "1:2:3:4:5:6:1.2.3.4"]),
    ("ipv6", &["::", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::", "::ffff:1.2.3.4", "fe80::0001"]),
    ("isbn", &["0-321-75104-3", "978-0321751041", "080442957X"]),
    ("isbn10", &["0321751043"]),
    ("isbn13", &["978 0321751041"]),
    ("k8s-long-name", &["a-b.c"]),
    ("k8s-short-name", &["a-b0"]),
    ("mac", &["00:1a:2B:3c:4d:5e", "00-1a-2b-3c-4d-5e-6f-70", "001a.2b3c.4d5e", "001a2b3c4d5e"]),
    ("rgbcolor", &["rgb(0, 25,255)"]),
    ("ssn", &["123-45 6789"]),
    (
        "uri",
        &[
            "http://u:p@h.io:80/a%20b?q#f",
            "/a",
            "mailto:a",
            "x://[::1%25e0]:1",
            "x://a:1,b:2/",
            "*",
        ],
    ),
    ("uuid", &["123e4567-E89b-12d3-a456-426614174000"]),
    ("uuid3", &["123e4567e89b32d3a456426614174000"]),
    ("uuid4", &["123e4567-e89b-42d3-A456-426614174000"]),
    ("uuid5", &["123e4567-e89b-52d3-9456-426614174000"]),
];

const PATTERN_PARTS: &[&str] = &[
    "a",
    "b",
    "k",
    "é",
    "1",
    "-",
    " ",
    ".",
    "^",
    "$",
    "|",
    "*",
    "+",
    "?",
    "{2}",
    "{1,}",
    "{,1}",
    "{",
    "}",
    "]",
    "(a)",
    "(?:a|b)",
    "(?i)",
    "(?s)",
    "(?m)",
    "(?i:K)",
    "(?P<n>b)",
    r"\d",
    r"\D",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\b",
    r"\B",
    r"\A",
    r"\z",
    r"\pL",
    r"\p{Greek}",
    r"\P{^Lu}",
    r"\x61",
    r"\x{e9}",
    r"\141",
    r"\0",
    r"\<",
    r"\-",
    r"\/",
    r"\n",
    r"\Q.[\E",
    "[a-k]",
    "[^a]",
    "[]a]",
    "[[a]",
    "[a&&b]",
    "[a--b]",
    "[+--]",
    "[a~~]",
    r"[\w-.]",
    r"[^\W1]",
    "[[:alpha:]-]",
    "[[:^digit:]]",
    r"[\s\S]",
    "#",
    "(",
    ")",
    "[",
    r"\",
];
const PATTERN_SAMPLES: &[&str] =
    &["a", "ab", "aa1", "", "K\u{212a}", "é٣", "a\nb", "α b", ".[", "a{,1}"];
const LETTERS: &str = "019aAfFgxXtTzZ:.-/@%#?[]<>()\"\\,;+= \t\né\u{b}&";

/// The schema of a string, and strings to start from.
pub(super) fn schema(choices: &mut Choices<'_>) -> (Value, &'static [&'static str]) {
    if choices.one_in(2) {
        let pattern: String = (0..=choices.below(4)).map(|_| choices.pick(PATTERN_PARTS)).collect();
        return (json!({ "type": "string", "pattern": pattern }), PATTERN_SAMPLES);
    }
    let (format, samples) = choices.pick(FORMATS);
    (json!({ "type": "string", "format": format }), samples)
}

/// One of `samples` after a few edits.
pub(super) fn near(samples: &[&str], choices: &mut Choices<'_>) -> String {
    let letters: Vec<_> = LETTERS.chars().collect();
    let mut text: Vec<_> = choices.pick(samples).chars().collect();
    // The time goes into CRDs rather than into many strings for each.
    (0..32).for_each(|_| _ = choices.byte());
    for _ in 0..choices.pick(&[0, 1, 1, 1, 2, 2, 3]) {
        let at = choices.below(text.len() + 1);
        match choices.below(5) {
            0 | 1 if at < text.len() => text[at] = choices.pick(&letters),
            2 if at < text.len() => _ = text.remove(at),
            3 if at < text.len() => text.insert(at, text[choices.below(text.len())]),
            _ => text.insert(at, choices.pick(&letters)),
        }
    }
    text.into_iter().collect()
}
