//! Keeps a run of scalar fields, which is most of what a message holds.
//!
//! This loop calls nothing, so all of its state stays in registers. It stops in front of any field
//! that needs more, and leaves that one to its caller.

use super::skip::{Header, whole_second};
use super::table::{Keep, Op, Table};
use super::wire::Wire;
use crate::{Instant, Value};

impl Table {
    /// Fills `slots` from `wire` and notes in `set` the indices of those that are set. It returns
    /// the header of the field that it stops at, if that can be read. `ALL` keeps unrecorded fields too.
    #[inline(always)]
    pub(super) fn keep_scalars<'a, const ALL: bool>(
        &self,
        wire: &mut Wire<'a>,
        slots: &mut [Value<'a>],
        set: &mut u64,
    ) -> Option<(&Op, Header<'a>)> {
        loop {
            let (op, header) = self.header(*wire)?;
            let Header { varint, after } = header;
            macro_rules! keep {
                ($value:expr, $rest:expr) => {{
                    *slots.get_mut(usize::from(op.field))? = $value;
                    *set |= 1u64.wrapping_shl(op.field.into());
                    $rest
                }};
            }
            // Most fields are strings, and a branch of their own is quicker than the jump below.
            if op.keep == Keep::Str && varint != 0 {
                let (text, rest) = header.split()?;
                *wire = keep!(Value::Str(text), rest);
                continue;
            }
            *wire = match op.keep {
                _ if ALL && varint == 0 => return Some((op, header)),
                // Go writes each field that is no pointer, so about half of all fields are zeros. They
                // say no more than an absent field does, unless they follow a value that they replace.
                keep if varint == 0 && keep.passes_over_zero() => {
                    if set.wrapping_shr(op.field.into()) & 1 != 0 {
                        return Some((op, header));
                    }
                    after
                }
                Keep::StrPointer => {
                    let (text, rest) = header.split()?;
                    keep!(Value::Str(text), rest)
                }
                Keep::NothingOfBytes if !ALL => header.split()?.1,
                Keep::NothingOfVarint if !ALL => after,
                // Below the sign bit of the narrowest type, a varint is its own value.
                Keep::Int | Keep::IntPointer if varint < 1 << 31 => {
                    keep!(Value::Int(varint as i64), after)
                }
                Keep::Bool | Keep::BoolPointer => keep!(Value::Bool(varint != 0), after),
                Keep::Time if set.wrapping_shr(op.field.into()) & 1 == 0 => {
                    let (body, rest) = header.split()?;
                    keep!(Value::Time(Instant::from_unix(whole_second(body)?, 0)), rest)
                }
                Keep::NothingOfTime if !ALL => {
                    let (body, rest) = header.split()?;
                    whole_second(body).map(|_| rest)?
                }
                _ => return Some((op, header)),
            };
        }
    }
}
