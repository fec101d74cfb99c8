//! `+`, `-`, `*`, `/` and `%`.

use super::time;
use crate::crd::cel::error::{Error, Evaluated, OVERFLOW, SWAPPED};
use crate::crd::cel::older;
use crate::crd::cel::run::{Run, traversal};
use crate::crd::cel::values::Val::{Bytes, Double, Duration, Int, Str, Timestamp, Uint};
use crate::crd::cel::values::{List, Val};
use crate::crd::schema::ListType;

overloads! { |run|
    "_+_"(left, right) => add(run, left, right)?,
    "_-_"(Int(a), Int(b)) => Int(a.checked_sub(b).ok_or(OVERFLOW)?),
    "_-_"(Uint(a), Uint(b)) => Uint(a.checked_sub(b).ok_or(OVERFLOW)?),
    "_-_"(Double(a), Double(b)) => Double(a - b),
    "_-_"(Duration(a), Duration(b)) => Duration(a.checked_sub(b).ok_or(OVERFLOW)?),
    "_-_"(Timestamp(a), Duration(b)) => time::shifted(a, b.checked_neg().ok_or(OVERFLOW)?)?,
    "_-_"(Timestamp(a), Timestamp(b)) => Duration((a - b).num_nanoseconds().ok_or(OVERFLOW)?),
    "_*_"(Int(a), Int(b)) => Int(a.checked_mul(b).ok_or(OVERFLOW)?),
    "_*_"(Uint(a), Uint(b)) => Uint(a.checked_mul(b).ok_or(OVERFLOW)?),
    "_*_"(Double(a), Double(b)) => Double(a * b),
    "_/_"(Int(a), Int(b)) => Int(a.checked_div(b).ok_or(if b == 0 { DIVISION } else { OVERFLOW })?),
    "_/_"(Uint(a), Uint(b)) => Uint(a.checked_div(b).ok_or(DIVISION)?),
    "_/_"(Double(a), Double(b)) => Double(a / b),
    "_%_"(Int(a), Int(b)) => Int(a.checked_rem(b).ok_or(if b == 0 { MODULUS } else { OVERFLOW })?),
    "_%_"(Uint(a), Uint(b)) => Uint(a.checked_rem(b).ok_or(MODULUS)?),
    "-_"(Int(n)) => Int(n.checked_neg().ok_or(OVERFLOW)?),
    "-_"(Double(x)) => Double(-x),
}

const DIVISION: Error<'static> = Error::Failure("division by zero");
const MODULUS: Error<'static> = Error::Failure("modulus by zero");

pub(super) fn add<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Evaluated<'a> {
    Ok(match (left, right) {
        (Int(a), Int(b)) => Int(a.checked_add(b).ok_or(OVERFLOW)?),
        (Uint(a), Uint(b)) => Uint(a.checked_add(b).ok_or(OVERFLOW)?),
        (Double(a), Double(b)) => Double(a + b),
        (Duration(a), Duration(b)) => Duration(a.checked_add(b).ok_or(OVERFLOW)?),
        (Timestamp(time), Duration(by)) | (Duration(by), Timestamp(time)) => {
            time::shifted(time, by)?
        }
        (Str(a), Str(b)) => run.concat([a, b])?,
        (Bytes(a), Bytes(b)) => {
            run.spend(2 * traversal(a.len() + b.len()))?;
            let both = run.arena.alloc_slice_fill_copy(a.len() + b.len(), 0);
            both[..a.len()].copy_from_slice(a);
            both[a.len()..].copy_from_slice(b);
            Bytes(both)
        }
        (Val::List(List::Stored(node, _)), _) if node.list_type != ListType::Atomic => {
            return Err(Error::Doubt("it adds to a set or a map list"));
        }
        (Val::List(a), _) if a.len() == 0 && run.has_bound_empty.get() => return Err(SWAPPED),
        // cel-go gives back the very list, so a set stays one.
        (Val::List(List::Built([])), Val::List(_)) => right,
        (Val::List(List::Stored(node, _)), Val::List(b))
            if run.is_older()
                && !b.items(run).all(|it| it.is_ok_and(|it| older::fits(node, &it))) =>
        {
            return Err(Error::Doubt("it adds items of another schema to a list before 1.37"));
        }
        (Val::List(a), Val::List(b)) => run.list(a.items(run).chain(b.items(run)))?,
        _ => return Err(Error::mismatch(&[left, right])),
    })
}
