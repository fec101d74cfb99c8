//! `'%s of %d'.format([…])`, in the first version of cel-go's, which Kubernetes keeps.

use super::conversions::spell;
use super::strings::quote;
use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::run::{Run, traversal};
use crate::crd::cel::values::List;
use crate::crd::cel::values::Val::{self, Bool, Bytes, Double, Int, Str, Uint};

const DEFAULT_PRECISION: usize = 6;
const MAX_PRECISION: usize = 100;
const MALFORMED: Error<'static> = Error::Failure("could not parse formatting clause");
const MISMATCHED: Error<'static> = Error::Failure("a formatting clause does not fit its value");
const UNSPELLED: Error<'static> = Error::Doubt("it formats a value in a way that dv cannot");

overloads! { |run|
    ".format"(Str(template), Val::List(values)) => Str(run.print(format(run, template, values)?)),
}

fn format<'a>(run: &Run<'a>, mut template: &str, values: List<'a>) -> Evaluated<'a, String> {
    let (mut text, mut values) = (String::new(), values.items(run));
    while let Some((before, clause)) = template.split_once('%') {
        text += before;
        if let Some(rest) = clause.strip_prefix('%') {
            text.push('%');
            template = rest;
            continue;
        }
        let (precision, rest) = match clause.strip_prefix('.') {
            Some(rest) => {
                let digits = rest.find(|c: char| !c.is_ascii_digit()).ok_or(MALFORMED)?;
                (rest[..digits].parse().map_err(|_| MALFORMED)?, &rest[digits..])
            }
            None => (DEFAULT_PRECISION, clause),
        };
        let mut rest = rest.chars();
        let verb = rest.next().ok_or(MALFORMED)?;
        let value = values.next().ok_or(Error::Failure("index out of range"))??;
        let piece = apply(run, verb, precision, value)?;
        run.spend(traversal(piece.len()))?;
        text += &piece;
        template = rest.as_str();
    }
    Ok(text + template)
}

fn apply<'a>(run: &Run<'a>, verb: char, precision: usize, value: Val<'a>) -> Evaluated<'a, String> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(match (verb, value) {
        ('s', _) => plain(run, value)?,
        ('X', _) => apply(run, 'x', precision, value)?.to_ascii_uppercase(),
        ('d' | 'b' | 'o' | 'x', Int(n)) => integer(verb, n.into()),
        ('d' | 'b' | 'o' | 'x', Uint(n)) => integer(verb, n.into()),
        ('b', Bool(b)) => integer(verb, b.into()),
        ('x', Str(text)) => hex(text.as_bytes()),
        ('x', Bytes(bytes)) => hex(bytes),
        ('f', Double(x)) if precision <= MAX_PRECISION => grouped(x, precision).ok_or(UNSPELLED)?,
        ('f' | 'e', Double(_) | Str(_)) => return Err(UNSPELLED),
        _ => return Err(MISMATCHED),
    })
}

fn integer(verb: char, n: i128) -> String {
    let (sign, n) = (if n < 0 { "-" } else { "" }, n.unsigned_abs());
    match verb {
        'b' => format!("{sign}{n:b}"),
        'o' => format!("{sign}{n:o}"),
        'x' => format!("{sign}{n:x}"),
        _ => format!("{sign}{n}"),
    }
}

/// A number as in American English, with commas between the thousands.
fn grouped(x: f64, precision: usize) -> Option<String> {
    let mut text = x.is_finite().then(|| format!("{:.precision$}", x.abs()))?;
    let whole = text.find('.').unwrap_or(text.len());
    (1..whole).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    Some(if x < 0.0 { format!("-{text}") } else { text })
}

/// `%s`.
fn plain<'a>(run: &Run<'a>, value: Val<'a>) -> Evaluated<'a, String> {
    Ok(match value {
        Val::Null => "null".into(),
        Val::Type(name) => name.into(),
        Val::List(list) => {
            let items = list.items(run).map(|item| nested(run, item?));
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Val::Map(map) => {
            let entry = |index| {
                let [key, value] = map.entry(run, index)?;
                Ok([nested(run, key)?, nested(run, value)?])
            };
            let mut entries = (0..map.len()).map(entry).collect::<Evaluated<'a, Vec<_>>>()?;
            entries.sort();
            let entries: Vec<_> = entries.iter().map(|entry| entry.join(":")).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Val::Ip(_) | Val::Cidr(_) => return Err(MISMATCHED),
        _ => spell(run, value).map_err(|_| UNSPELLED)?.into(),
    })
}

/// Within a list or a map, a value is spelled as in a rule.
fn nested<'a>(run: &Run<'a>, value: Val<'a>) -> Evaluated<'a, String> {
    // Go escapes whatever its own tables of Unicode do not call printable.
    let is_known = |c: char| c.is_alphanumeric() || matches!(c, ' '..='~' | '\x07'..='\r');
    let quoted = || match spell(run, value) {
        Ok(text) if text.chars().all(is_known) => spell(run, quote(run, text)?),
        _ => Err(UNSPELLED),
    };
    Ok(match value {
        Str(_) => quoted()?.into(),
        Bytes(_) => format!("b{}", quoted()?),
        Val::Timestamp(_) => format!("timestamp({})", quoted()?),
        Val::Duration(_) => format!("duration({})", quoted()?),
        Double(x) if x.is_finite() => format!("{x:.DEFAULT_PRECISION$}"),
        Double(_) => return Err(UNSPELLED),
        _ => plain(run, value)?,
    })
}
