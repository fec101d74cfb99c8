//! Kubernetes' quantity functions.

use std::cmp::Ordering;

use cel::ExecutionError;
use cel::common::types::{CelDouble, CelInt, INT_TYPE, Kind, STRING_TYPE, Type};
use dv_engine::Quantity;

use super::{
    Args, Boxed, Class, Library, Opaque, boolean, boxed, failure, integer, meter, opaque, text,
};

const BILLION: i128 = 1_000_000_000;
const TOO_LARGE: &str = "it computes with a quantity of more than 29 digits";

#[derive(Clone, Copy, Debug, Eq)]
struct Amount {
    nanos: i128,
    /// Whether upstream holds it as a whole number, where that is known.
    is_whole: Option<bool>,
    /// It comes from `add` or `sub`.
    is_computed: bool,
}

impl Class for Amount {
    const TYPE: Type = Type::simple_type(Kind::Opaque, "kubernetes.Quantity");
}

pub(super) fn add(library: &mut Library) {
    library.function(
        "isQuantity",
        [STRING_TYPE],
        overload!(|args| { boolean(Quantity::parse(text(&args[0]).as_bytes()).is_some()) }),
    );
    library.function("quantity", [STRING_TYPE], overload!(|args| {
        let Quantity { nanos, is_whole } = Quantity::parse(text(&args[0]).as_bytes())
            .ok_or_else(|| failure("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"))?;
        let nanos = nanos.ok_or_else(|| meter::doubt(TOO_LARGE))?;
        boxed(Opaque(Amount { nanos, is_whole: Some(is_whole), is_computed: false }))
    }));
    library.function(
        "sign",
        [Amount::TYPE],
        overload!(|args| integer(this(args)?.nanos.signum() as i64)),
    );
    library.comparisons::<Amount>();
    library.method(
        "isInteger",
        [Amount::TYPE],
        overload!(|args| boolean(this(args)?.whole()?.is_some())),
    );
    library.method(
        "asInteger",
        [Amount::TYPE],
        overload!(|args| {
            integer(this(args)?.whole()?.ok_or_else(|| failure("cannot convert value to integer"))?)
        }),
    );
    library.method(
        "asApproximateFloat",
        [Amount::TYPE],
        overload!(|args| { boxed(CelDouble::from(this(args)?.nanos as f64 / BILLION as f64)) }),
    );
    for operand in [|| Amount::TYPE, || INT_TYPE] {
        library.method(
            "add",
            [Amount::TYPE, operand()],
            overload!(|args| combine(args, i128::checked_add)),
        );
        library.method(
            "sub",
            [Amount::TYPE, operand()],
            overload!(|args| combine(args, i128::checked_sub)),
        );
    }
}

fn this(args: Args<'_, '_, '_>) -> Result<Amount, ExecutionError> {
    opaque(&args[0]).copied()
}

fn combine<'v>(args: Args<'_, '_, 'v>, operation: fn(i128, i128) -> Option<i128>) -> Boxed<'v> {
    let other = match args[1].downcast_ref::<CelInt>() {
        Some(n) => Amount {
            nanos: i128::from(*n.inner()) * BILLION,
            is_whole: Some(true),
            is_computed: false,
        },
        None => *opaque(&args[1])?,
    };
    if other.nanos == i128::from(i64::MIN) * BILLION {
        return Err(meter::doubt(
            "it computes with the least integer, which upstream cannot negate",
        ));
    }
    let this = this(args)?;
    let nanos = operation(this.nanos, other.nanos).ok_or_else(|| meter::doubt(TOO_LARGE))?;
    let is_small =
        |it: Amount| it.is_whole == Some(true) && i64::try_from(it.nanos / BILLION).is_ok();
    let are_whole = is_small(this) && is_small(other);
    boxed(Opaque(Amount { nanos, is_whole: are_whole.then_some(true), is_computed: true }))
}

impl Amount {
    /// Upstream's `AsInt64`.
    fn whole(self) -> Result<Option<i64>, ExecutionError> {
        let n = i64::try_from(self.nanos / BILLION).ok().filter(|_| self.nanos % BILLION == 0);
        match (n, self.is_whole) {
            (Some(_), None) => {
                Err(meter::doubt("it asks whether a sum of fractions is an integer"))
            }
            _ => Ok(n.filter(|_| self.is_whole == Some(true))),
        }
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        if other.is_computed {
            meter::doubt(
                "it has a sum of quantities on the right of `==`, which upstream mishandles",
            );
        }
        self.nanos == other.nanos
    }
}
