//! Kubernetes' quantity functions.

use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::run::Run;
use crate::crd::cel::values::Val::{self, Bool, Double, Int, Quantity, Str};

const BILLION: i128 = 1_000_000_000;
const TOO_LARGE: Error<'static> =
    Error::Doubt("it computes with a quantity of more than 29 digits");
const MALFORMED: Error<'static> = Error::Failure(
    "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
);

#[derive(Clone, Copy)]
pub(in crate::crd::cel) struct Amount {
    nanos: i128,
    /// Whether upstream holds it as a whole number, where that is known.
    is_whole: Option<bool>,
    /// It comes from `add` or `sub`.
    is_computed: bool,
}

overloads! { |run|
    "isQuantity"(Str(text)) => Bool(dv_engine::Quantity::parse(text.as_bytes()).is_some()),
    "quantity"(Str(text)) => {
        let parsed = dv_engine::Quantity::parse(text.as_bytes()).ok_or(MALFORMED)?;
        let (nanos, is_whole) = (parsed.nanos.ok_or(TOO_LARGE)?, Some(parsed.is_whole));
        Quantity(run.arena.alloc(Amount { nanos, is_whole, is_computed: false }))
    },
    "sign"(Quantity(it)) => Int(it.nanos.signum() as i64),
    ".isGreaterThan"(Quantity(a), Quantity(b)) => Bool(a.nanos > b.nanos),
    ".isLessThan"(Quantity(a), Quantity(b)) => Bool(a.nanos < b.nanos),
    ".compareTo"(Quantity(a), Quantity(b)) => Int(a.nanos.cmp(&b.nanos) as i64),
    ".isInteger"(Quantity(it)) => Bool(it.whole()?.is_some()),
    ".asInteger"(Quantity(it)) => {
        Int(it.whole()?.ok_or(Error::Failure("cannot convert value to integer"))?)
    },
    ".asApproximateFloat"(Quantity(it)) => Double(it.nanos as f64 / BILLION as f64),
    ".add"(Quantity(it), other) => it.combine(run, other, i128::checked_add)?,
    ".sub"(Quantity(it), other) => it.combine(run, other, i128::checked_sub)?,
}

impl Amount {
    fn combine<'a>(
        self,
        run: &Run<'a>,
        other: Val<'a>,
        operation: fn(i128, i128) -> Option<i128>,
    ) -> Evaluated<'a> {
        let other = match other {
            Quantity(other) => *other,
            Int(n) => {
                Self { nanos: i128::from(n) * BILLION, is_whole: Some(true), is_computed: false }
            }
            _ => return Err(Error::mismatch(&[other])),
        };
        if other.nanos == i128::from(i64::MIN) * BILLION {
            return Err(Error::Doubt(
                "it computes with the least integer, which upstream cannot negate",
            ));
        }
        let nanos = operation(self.nanos, other.nanos).ok_or(TOO_LARGE)?;
        let is_small =
            |it: Self| it.is_whole == Some(true) && i64::try_from(it.nanos / BILLION).is_ok();
        let is_whole = (is_small(self) && is_small(other)).then_some(true);
        Ok(Quantity(run.arena.alloc(Self { nanos, is_whole, is_computed: true })))
    }

    /// Upstream's `AsInt64`.
    fn whole(self) -> Evaluated<'static, Option<i64>> {
        let n = i64::try_from(self.nanos / BILLION).ok().filter(|_| self.nanos % BILLION == 0);
        match (n, self.is_whole) {
            (Some(_), None) => {
                Err(Error::Doubt("it asks whether a sum of fractions is an integer"))
            }
            _ => Ok(n.filter(|_| self.is_whole == Some(true))),
        }
    }

    pub(in crate::crd::cel) fn equals(&self, other: &Self) -> Evaluated<'static, bool> {
        let why = "it has a sum of quantities on the right of `==`, which upstream mishandles";
        if other.is_computed { Err(Error::Doubt(why)) } else { Ok(self.nanos == other.nanos) }
    }
}
