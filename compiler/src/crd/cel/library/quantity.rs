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
    /// A variable holds it, in a release whose `add` and `sub` may change it in place.
    is_shared: bool,
}

overloads! { |run|
    "isQuantity"(Str(text)) => Bool(dv_engine::Quantity::parse(text.as_bytes()).is_some()),
    "quantity"(Str(text)) => {
        let parsed = dv_engine::Quantity::parse(text.as_bytes()).ok_or(MALFORMED)?;
        let nanos = parsed.nanos.ok_or(TOO_LARGE)?;
        // 1.38 holds some more long numbers as whole ones.
        let is_certain = parsed.is_whole || run.minor < 38 || nanos.abs() < 1000 * BILLION * BILLION;
        let is_whole = is_certain.then_some(parsed.is_whole);
        Quantity(run.arena.alloc(Amount::new(nanos, is_whole)))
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
    fn new(nanos: i128, is_whole: Option<bool>) -> Self {
        Self { nanos, is_whole, is_computed: false, is_shared: false }
    }

    pub(in crate::crd::cel) fn shared<'a>(self, run: &Run<'a>) -> Val<'a> {
        Quantity(run.arena.alloc(Self { is_shared: true, ..self }))
    }

    fn combine<'a>(
        self,
        run: &Run<'a>,
        other: Val<'a>,
        operation: fn(i128, i128) -> Option<i128>,
    ) -> Evaluated<'a> {
        if self.is_shared {
            return Err(Error::Doubt("it adds to the quantity in a variable before 1.37"));
        }
        let other = match other {
            Quantity(other) => *other,
            Int(n) => Self::new(i128::from(n) * BILLION, Some(true)),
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
        Ok(Quantity(run.arena.alloc(Self { is_computed: true, ..Self::new(nanos, is_whole) })))
    }

    /// Upstream's `AsInt64`.
    fn whole(self) -> Evaluated<'static, Option<i64>> {
        let n = i64::try_from(self.nanos / BILLION).ok().filter(|_| self.nanos % BILLION == 0);
        match (n, self.is_whole) {
            (Some(_), None) => Err(Error::Doubt(
                "it asks whether a sum of fractions or a huge quantity is an integer",
            )),
            _ => Ok(n.filter(|_| self.is_whole == Some(true))),
        }
    }

    pub(in crate::crd::cel) fn equals(&self, other: &Self) -> Evaluated<'static, bool> {
        let why = "it has a sum of quantities on the right of `==`, which upstream mishandles";
        if other.is_computed { Err(Error::Doubt(why)) } else { Ok(self.nanos == other.nanos) }
    }
}
