//! Draws a file: mostly well-formed YAML and JSON, with the slips and the oddities of real ones.

use crate::Choices;

const MAX_DEPTH: usize = 3;

/// Separated by spaces.
const WORDS: &str = r#"a web nginx:1.27 80 -1 80.0 1.5 1e3 0644 0o17 0x1F 1_000 .5 +1 1. 08 0b11 12:30 100m 1Gi
    9223372036854775808 1e400 .inf yes No on off y N true ~ null 2026-01-01 2026-01-01T00:00:00Z - -- -f --port=80 -c
    http://x/y http://x/y?z=1 :8080 host: a:b a,b a#b $(VAR) ${VAR} /tmp/* *.x @x %x `x` a? ?a !x a!,b = << é 倉庫 😀
    C:\dir it's say"x" a|b >x |x {{x}} [x] x] x} ... --- 0.0.0.0/0 ::1 [::1]:80 &&"#;
const QUOTED: &[&str] = &[
    "",
    "a",
    " a ",
    "80",
    "no",
    "a: b",
    "a #b",
    "x:,y",
    "hi!, x",
    "a?",
    "it''s",
    r"it\'s",
    r#"\"x\""#,
    r"a\nb",
    r"\t",
    r"\\",
    r"\\'",
    r"\/",
    r"\d+",
    r"\x41",
    r"\u00e9",
    r"\ud83d\ude00",
    r"\U0001F600",
    r"\e",
    r"\ ",
    r"a\",
    "a\n  b",
    "a\n\n  b",
    "a\\\n  b",
    "a\nb",
    "a\tb",
    "{x}",
    "é",
    "\u{a0}",
    "\u{feff}",
];
const KEYS: &[&str] = &[
    "a", "b", "c", "name", "a.b/c", "\"q\"", "'s'", "a b", "on", "80", "1.10", "é", "a ", "-a",
    "a:b", "null", "? a",
];
const BLOCK_HEADERS: &[&str] = &["|", "|", "|-", "|+", ">", ">-", ">+", "|2", "| # c"];
const BLOCK_LINES: &[&str] =
    &["a", "a: b", "", "  a", "# c", "\ta", "a ", " ", "---", "- a", "\"a", "a:, 'b\\'"];
const SEPARATORS: &[&str] = &[
    "---\n",
    "---\n",
    "---\n",
    "--- # c\n",
    "---# c\n",
    "--- \n",
    "---\n---\n",
    "---\n# c\n---\n",
    "\n---\n\n",
    "---\n\u{feff}",
    "...\n---\n",
    "...\n",
    "----\n",
    "--- a\n",
    " ---\n",
    "\u{feff}---\n",
    "\u{feff}",
    "",
];
const OPENINGS: &[&str] =
    &["---\n", "# c\n", "\n", "\u{feff}", "\u{feff}---\n", "%YAML 1.1\n---\n", "---#c\n", " "];
const JSON_SCALARS: &[&str] = &[
    "1",
    "80.0",
    "1e3",
    "1.5",
    "-2.50",
    "1E+2",
    "1e21",
    "0.0",
    "true",
    "null",
    "\"a\"",
    "\"80.0\"",
    "\"a:{\\\"\"",
    "\"\\u00e9\"",
    "\"\\\\\"",
    "\"a\\/b\"",
];
/// What a slip of the finger puts in.
const SLIPS: &[&str] = &[" ", "  ", "\t", "\n", ":", ",", "-", "#", "\"", "'", "[", "]", "{", "}"];

pub(super) fn draw(choices: &mut Choices<'_>) -> String {
    let mut file = File { choices, text: String::new(), anchors: 0 };
    if file.choices.one_in(4) {
        file.pick(OPENINGS);
    }
    for index in 0..=file.choices.below(5).saturating_sub(2) {
        if index > 0 {
            file.pick(SEPARATORS);
        }
        file.document();
    }
    let File { choices, mut text, .. } = file;
    if choices.one_in(4) {
        // kubectl fails on the last three bytes after JSON, even if they are a comment.
        let at = text.floor_char_boundary(choices.below(text.len() - 4));
        match choices.one_in(3) {
            true => _ = text.remove(at),
            false => text.insert_str(at, choices.pick(SLIPS)),
        }
    }
    match choices.below(12) {
        // As when it is copied from a web page.
        9 if !text.contains('{') => text.replacen("  ", "\u{a0} ", 1),
        10 => text.replace('\n', "\r\n"),
        11 => text.trim_end().to_owned(),
        _ => text,
    }
}

struct File<'c, 'b> {
    choices: &'c mut Choices<'b>,
    text: String,
    /// How many anchors the document has so far.
    anchors: usize,
}

impl File<'_, '_> {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn pick(&mut self, texts: &[&str]) {
        self.text.push_str(self.choices.pick(texts));
    }

    fn document(&mut self) {
        self.anchors = 0;
        match self.choices.below(12) {
            0..7 => {
                self.put("apiVersion: v1\nkind: K\n");
                self.block_mapping(0, 0);
            }
            7 => {
                self.put("{apiVersion: v1, kind: K, v: ");
                self.flow(0);
                self.put("}\n");
            }
            8 => {
                let kind = self.choices.pick(&["kind: KList\n", "kind: List\n"]);
                let is_first = self.choices.one_in(2);
                self.put(if is_first { kind } else { "" });
                self.put("apiVersion: v1\nitems:\n");
                for _ in 0..self.choices.below(3) {
                    self.pick(&[
                        "- apiVersion: v2\n  kind: L\n",
                        "- apiVersion: v2\n  kind: L\n",
                        "- z: 1\n",
                    ]);
                    self.block_mapping(2, 1);
                }
                self.put(if is_first { "" } else { kind });
            }
            9 => {
                self.pick(&[
                    r#"{"apiVersion":"v1","items":["#,
                    r#"{"apiVersion":"v1","items":[],"items": ["#,
                ]);
                self.pick(&[r#"{"v":"#, r#"{"apiVersion":"v2","kind":"L","v":"#]);
                self.json(1);
                self.pick(&["}],\"kind\":\"KList\"}\n", "}],\n\"kind\":\"List\"}\n"]);
            }
            _ => {
                self.pick(&[
                    r#"{"apiVersion":"v1","kind":"K","v":"#,
                    "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"K\",\n\t\"v\": ",
                ]);
                self.json(0);
                self.pick(&["}\n", "}\n", "\n}\n", "}", ",\n}\n"]);
            }
        }
    }

    fn block_mapping(&mut self, indent: usize, depth: usize) {
        for _ in 0..=self.choices.below(3) {
            self.start_line(indent);
            if self.anchors > 0 && self.choices.one_in(4) {
                self.put("<<: ");
                self.alias();
                self.put("\n");
            } else {
                self.key();
                self.put(":");
                self.block_value(indent, depth);
            }
        }
    }

    /// What follows a key's colon or an item's dash, to the end of its last line.
    fn block_value(&mut self, indent: usize, depth: usize) {
        let form = self.choices.below(if depth < MAX_DEPTH { 12 } else { 8 });
        if self.choices.one_in(8) {
            self.text += &format!(" &a{}", self.anchors % 3);
            self.anchors += 1;
        }
        match form {
            0..7 => {
                self.pick(&[" ", " ", " ", " ", " ", "  ", "\t"]);
                if form < 4 {
                    self.scalar()
                } else {
                    self.flow(depth)
                }
                if self.choices.one_in(16) {
                    self.text += &format!("\n{:indent$} more", "");
                }
                self.pick(&["\n", "\n", "\n", "\n", "\n", " \n", " # c\n", "\t\n", "\t# c\n"]);
            }
            7 => {
                self.text += &format!(" {}\n", self.choices.pick(BLOCK_HEADERS));
                for _ in 0..self.choices.below(4) {
                    self.text += &format!("{:indent$}  {}\n", "", self.choices.pick(BLOCK_LINES));
                }
            }
            8 | 9 => {
                self.put("\n");
                let step = self.choices.pick(&[2, 2, 4, 1]);
                self.block_mapping(indent + step, depth + 1);
            }
            _ => {
                self.put("\n");
                let indent = indent + self.choices.pick(&[0, 2]);
                for _ in 0..=self.choices.below(3) {
                    self.start_line(indent);
                    let has_key = self.choices.one_in(2);
                    self.put(if has_key { "- k:" } else { "-" });
                    self.block_value(indent + 2, depth + 1);
                }
            }
        }
    }

    fn start_line(&mut self, indent: usize) {
        if self.choices.one_in(16) {
            self.pick(&["\n", "# c\n", "    # it's\n", "  \n", "\t\n"]);
        }
        self.text += &" ".repeat(indent);
    }

    fn key(&mut self) {
        let common = self.choices.pick(&[4, 4, KEYS.len()]);
        self.pick(&KEYS[..common]);
    }

    fn flow(&mut self, depth: usize) {
        let is_mapping = self.choices.one_in(3);
        self.put(if is_mapping { "{" } else { "[" });
        for index in 0..self.choices.below(4) {
            if index > 0 {
                self.pick(&[
                    ", ",
                    ", ",
                    ",",
                    " , ",
                    ",\n        ",
                    ",\n",
                    ",\t",
                    ",\n\t",
                    ", # c\n        ",
                ]);
            }
            if is_mapping {
                self.key();
                self.pick(&[": ", ": ", ": ", ":", ":\t"]);
            }
            if depth < MAX_DEPTH && self.choices.one_in(6) {
                self.flow(depth + 1)
            } else {
                self.scalar()
            }
        }
        self.pick(&["", "", "", "", " ", ",", "\n"]);
        self.put(if is_mapping { "}" } else { "]" });
    }

    fn scalar(&mut self) {
        if self.choices.one_in(32) {
            self.pick(&["!!str ", "!!int ", "!!float ", "!!bool ", "!Ref "]);
        }
        match self.choices.below(10) {
            0..5 => self.pick(&["a", "1", "a b"]),
            7 | 8 => {
                let quote = self.choices.pick(&["\"", "'"]);
                self.text += &[quote, self.choices.pick(QUOTED), quote].concat();
            }
            9 if self.anchors > 0 => self.alias(),
            _ => self.pick(&Vec::from_iter(WORDS.split_ascii_whitespace())),
        }
    }

    fn alias(&mut self) {
        self.text += &format!("*a{}", self.choices.below(self.anchors.min(3)));
    }

    fn json(&mut self, depth: usize) {
        let form = self.choices.below(if depth < MAX_DEPTH { 4 } else { 2 });
        let Some((opening, closing)) = [None, None, Some(("[", "]")), Some(("{", "}"))][form]
        else {
            return self.pick(JSON_SCALARS);
        };
        self.put(opening);
        for index in 0..self.choices.below(4) {
            if index > 0 {
                self.pick(&[",", ", ", ",\n  ", ",\n"]);
            }
            if opening == "{" {
                self.pick(&["\"a\":", "\"b\": ", "\"c\" : ", "\"items\":"]);
            }
            self.json(depth + 1);
        }
        self.put(closing);
    }
}
