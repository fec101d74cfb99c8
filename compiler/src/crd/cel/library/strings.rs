//! The functions of strings. Their indices count characters, not bytes.

use std::iter::once;

use super::{count, place};
use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::run::{Run, traversal};
use crate::crd::cel::values::List;
use crate::crd::cel::values::Val::{self, Bool, Bytes, Int, Str};

overloads! { |run|
    "size" | ".size"(Str(text)) => count(text.chars().count()),
    "size" | ".size"(Bytes(bytes)) => count(bytes.len()),
    ".startsWith"(Str(text), Str(start)) => {
        run.spend(traversal(start.len()))?;
        Bool(text.starts_with(start))
    },
    ".endsWith"(Str(text), Str(end)) => {
        run.spend(traversal(end.len()))?;
        Bool(text.ends_with(end))
    },
    ".contains"(Str(text), Str(part)) => {
        run.spend(traversal(text.len()).saturating_mul(traversal(part.len())))?;
        Bool(text.contains(part))
    },
    ".indexOf"(Str(text), Str(part)) => index_of(run, text, part, 0)?,
    ".indexOf"(Str(text), Str(part), Int(from)) => index_of(run, text, part, from)?,
    ".lastIndexOf"(Str(text), Str(part)) => place(text.rfind(part).map(|at| index(text, at))),
    ".lastIndexOf"(Str(text), Str(part), Int(from)) => last_index_of(run, text, part, from)?,
    ".charAt"(Str(text), Int(at)) => {
        let rest = &text[offset(run, text, at)?..];
        Str(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
    },
    ".substring"(Str(text), Int(start)) => Str(&text[offset(run, text, start)?..]),
    ".substring"(Str(text), Int(start), Int(end)) => {
        let part = text.get(offset(run, text, start)?..offset(run, text, end)?);
        Str(part.ok_or(Error::Failure("invalid substring range"))?)
    },
    ".trim"(Str(text)) => Str(text.trim()),
    ".lowerAscii"(Str(text)) => edited(run, text, str::make_ascii_lowercase),
    ".upperAscii"(Str(text)) => edited(run, text, str::make_ascii_uppercase),
    ".reverse"(Str(text)) => run.concat(text.split_inclusive(|_| true).rev())?,
    ".replace"(Str(text), Str(old), Str(new)) => replace(run, text, [old, new], -1)?,
    ".replace"(Str(text), Str(old), Str(new), Int(most)) => replace(run, text, [old, new], most)?,
    ".split"(Str(text), Str(separator)) => split(run, text, separator, -1)?,
    ".split"(Str(text), Str(separator), Int(most)) => split(run, text, separator, most)?,
    ".join"(Val::List(list)) => join(run, list, "")?,
    ".join"(Val::List(list), Str(separator)) => join(run, list, separator)?,
    "strings.quote"(Str(text)) => quote(run, text)?,
}

/// The number of characters before a byte.
fn index(text: &str, offset: usize) -> usize {
    text[..offset].chars().count()
}

/// Where a character starts. The one after the last starts at the end.
fn offset<'a>(run: &Run<'a>, text: &str, index: i64) -> Evaluated<'a, usize> {
    let mut offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let found = usize::try_from(index).ok().and_then(|index| offsets.nth(index));
    found.ok_or_else(|| run.failure(format_args!("index out of range: {index}")))
}

/// A search may start past the end, which is as good as at the end.
fn search_offset<'a>(run: &Run<'a>, text: &str, from: i64) -> Evaluated<'a, usize> {
    offset(run, text, from.min(text.chars().count() as i64))
}

fn index_of<'a>(run: &Run<'a>, text: &str, part: &str, from: i64) -> Evaluated<'a> {
    if part.is_empty() && run.is_older() {
        return Ok(Int(from));
    }
    let start = search_offset(run, text, from)?;
    Ok(place(text[start..].find(part).map(|at| index(text, start + at))))
}

fn last_index_of<'a>(run: &Run<'a>, text: &str, part: &str, from: i64) -> Evaluated<'a> {
    if part.is_empty() && run.is_older() {
        return Ok(Int(from));
    }
    let start = search_offset(run, text, from)?;
    let searched = &text[..text.floor_char_boundary(start + part.len())];
    let found = searched.rfind(part).filter(|_| start < text.len() || part.is_empty());
    Ok(place(found.map(|at| index(text, at))))
}

fn edited<'a>(run: &Run<'a>, text: &str, edit: fn(&mut str)) -> Val<'a> {
    let copy = run.arena.alloc_str(text);
    edit(copy);
    Str(copy)
}

/// A negative number stands for no limit.
pub(super) fn limit(most: i64) -> usize {
    most.try_into().unwrap_or(usize::MAX)
}

fn replace<'a>(run: &Run<'a>, text: &str, [old, new]: [&str; 2], most: i64) -> Evaluated<'a> {
    run.concat(separated(text.splitn(limit(most).saturating_add(1), old), new))
}

fn split<'a>(run: &Run<'a>, text: &'a str, separator: &str, most: i64) -> Evaluated<'a> {
    if !separator.is_empty() || most == 0 {
        return run.strings(text.splitn(limit(most), separator));
    }
    // Go splits between characters only, where Rust would split at both ends too.
    let pieces = text.splitn(limit(most).saturating_add(1), separator);
    run.strings(pieces.filter(|piece| !piece.is_empty()))
}

fn join<'a>(run: &Run<'a>, list: List<'a>, separator: &str) -> Evaluated<'a> {
    let texts = run.gather(list.items(run).map(|item| match item? {
        Str(text) => Ok(text),
        other => Err(Error::mismatch(&[other])),
    }))?;
    run.concat(separated(texts.iter().copied(), separator))
}

fn separated<'t>(
    pieces: impl Iterator<Item = &'t str>,
    separator: &'t str,
) -> impl Iterator<Item = &'t str> {
    pieces.flat_map(move |piece| [separator, piece]).skip(1)
}

pub(super) fn quote<'a>(run: &Run<'a>, text: &str) -> Evaluated<'a> {
    let escaped = text.split_inclusive(|_| true).map(|character| match character {
        "\x07" => r"\a",
        "\x08" => r"\b",
        "\x0c" => r"\f",
        "\n" => r"\n",
        "\r" => r"\r",
        "\t" => r"\t",
        "\x0b" => r"\v",
        "\\" => r"\\",
        "\"" => "\\\"",
        plain => plain,
    });
    run.concat(once("\"").chain(escaped).chain(once("\"")))
}
