//! One mail address, as Go's `mail.ParseAddress` reads RFC 5322: with a name, comments or a group.

use super::net::is_ip;

pub(super) fn is_address(text: &[u8]) -> bool {
    let mut parser = Parser(text);
    (text.is_ascii() || str::from_utf8(text).is_ok())
        && parser.address(true).and_then(|()| parser.skip_comments()).is_some()
        && parser.0.is_empty()
}

/// What is left to read.
#[derive(Clone, Copy)]
struct Parser<'t>(&'t [u8]);

fn is_visible(byte: u8) -> bool {
    byte.is_ascii_graphic() || !byte.is_ascii()
}

fn is_special(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b'<' | b'>' | b'['..=b']' | b':' | b';' | b'@' | b',' | b'"')
}

impl<'t> Parser<'t> {
    fn address(&mut self, may_be_group: bool) -> Option<()> {
        self.skip_space();
        let start = *self;
        if self.mailbox().is_some() {
            self.skip_space();
            return if self.0.starts_with(b"(") { self.comment() } else { Some(()) };
        }
        *self = start;
        if !self.0.starts_with(b"<") {
            self.phrase()?;
        }
        self.skip_space();
        if may_be_group && self.eat(b':').is_some() {
            // A group passes if it has exactly one member.
            self.address(false)?;
            self.skip_comments()?;
            return self.eat(b';');
        }
        self.eat(b'<')?;
        self.mailbox()?;
        self.eat(b'>')
    }

    /// `local@domain`.
    fn mailbox(&mut self) -> Option<()> {
        self.skip_space();
        if self.0.starts_with(b"\"") {
            self.quoted().filter(|&len| len > 0)?;
        } else {
            self.dotted_atom()?;
        }
        self.eat(b'@')?;
        self.skip_space();
        if self.eat(b'[').is_none() {
            return self.dotted_atom();
        }
        is_ip(self.take_while(|byte| byte != b']')).then(|| self.eat(b']'))?
    }

    /// A display name: one word or more.
    fn phrase(&mut self) -> Option<()> {
        self.word()?;
        loop {
            self.skip_comments()?;
            if self.word().is_none() {
                return Some(());
            }
        }
    }

    fn word(&mut self) -> Option<()> {
        match self.0 {
            [b'"', ..] => self.quoted().map(drop),
            _ => (!self.atom().is_empty()).then_some(()),
        }
    }

    fn atom(&mut self) -> &'t [u8] {
        self.take_while(|byte| is_visible(byte) && !is_special(byte))
    }

    fn dotted_atom(&mut self) -> Option<()> {
        self.atom().split(|&byte| byte == b'.').all(|part| !part.is_empty()).then_some(())
    }

    /// Reads a quoted string if it is whole, and gives its length.
    fn quoted(&mut self) -> Option<usize> {
        let is_text = |byte: u8| is_visible(byte) || matches!(byte, b' ' | b'\t');
        let mut at = 1;
        loop {
            at += match self.0[at..] {
                [b'"', ..] => break,
                [b'\\', escaped, ..] if is_text(escaped) => 2,
                [byte, ..] if byte != b'\\' && is_text(byte) => 1,
                _ => return None,
            };
        }
        self.0 = &self.0[at + 1..];
        Some(at - 1)
    }

    fn comment(&mut self) -> Option<()> {
        let mut depth = 0;
        loop {
            self.0 = match self.0 {
                [b'\\', _, rest @ ..] => rest,
                [byte, rest @ ..] => {
                    depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
                    rest
                }
                [] => return None,
            };
            if depth == 0 {
                return Some(());
            }
        }
    }

    fn skip_comments(&mut self) -> Option<()> {
        self.skip_space();
        while self.0.starts_with(b"(") {
            self.comment()?;
            self.skip_space();
        }
        Some(())
    }

    fn skip_space(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    fn eat(&mut self, byte: u8) -> Option<()> {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest)
    }

    fn take_while(&mut self, holds: impl Fn(u8) -> bool) -> &'t [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&byte| holds(byte)).count());
        taken
    }
}
