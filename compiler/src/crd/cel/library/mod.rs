//! The functions that rules can call: CEL's own, cel-go's extensions, and Kubernetes'.

/// Declares a file's `OVERLOADS`, each as its names, patterns for its arguments, and its value.
///
/// The name of a method starts with a dot, and its receiver is the first argument.
macro_rules! overloads {
    (|$run:ident| $($($name:literal)|+ ($($arg:pat),*) => $value:expr,)*) => {
        pub(super) const OVERLOADS: &[super::Overload] = &[$(super::Overload {
            names: &[$($name),+],
            arity: <[&str]>::len(&[$(stringify!($arg)),*]),
            body: |$run, args| match *args {
                [$($arg),*] => super::attempt($run, || Ok($value)),
                _ => None,
            },
        }),*];
    };
}

mod arithmetic;
mod calendar;
mod conversions;
mod formats;
mod interpolation;
mod lists;
mod network;
mod optionals;
mod quantity;
mod regex;
mod semver;
mod strings;
mod time;
mod urls;

pub(super) use self::conversions::TYPES;
pub(super) use self::network::Cidr;
pub(super) use self::quantity::Amount;
pub(super) use self::semver::Version;
pub(super) use self::time::{Time, timestamp};
use super::error::{Error, Evaluated};
use super::run::Run;
use super::values::Val;

/// `replace` takes the most.
pub(super) const MAX_ARGUMENTS: usize = 4;

const LIBRARIES: [&[Overload]; 14] = [
    arithmetic::OVERLOADS,
    lists::OVERLOADS,
    strings::OVERLOADS,
    calendar::OVERLOADS,
    conversions::OVERLOADS,
    formats::OVERLOADS,
    interpolation::OVERLOADS,
    network::OVERLOADS,
    optionals::OVERLOADS,
    quantity::OVERLOADS,
    regex::OVERLOADS,
    semver::OVERLOADS,
    time::OVERLOADS,
    urls::OVERLOADS,
];

/// The functions whose cost is constant, or which pay it themselves. All others pay for going
/// through each argument.
const UNWEIGHED: &str = "_+_ _-_ _*_ _/_ _%_ -_ size .size type dyn .hasValue .value optional.of \
    optional.ofNonZeroValue .first .last matches .matches .startsWith .endsWith .contains";

/// It gives `None` for arguments of other types.
type Body = for<'a> fn(&Run<'a>, &[Val<'a>]) -> Option<Evaluated<'a>>;

struct Overload {
    names: &'static [&'static str],
    arity: usize,
    body: Body,
}

/// Lets the value of an overload use `?`.
#[inline(always)]
fn attempt<'a>(_: &Run<'a>, value: impl FnOnce() -> Evaluated<'a>) -> Option<Evaluated<'a>> {
    Some(value())
}

/// What a function does with the order of the lists that it gets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OrderUse {
    Reads,
    Ignores,
    /// It shows in the order of the result, and nowhere else.
    PassesOn,
}

impl OrderUse {
    fn of(function: &str) -> Self {
        match function {
            // `sum` looks at its items to tell whether their order counts.
            "size" | ".size" | ".sort" | ".min" | ".max" | ".sum" => Self::Ignores,
            "sets.contains" | "sets.intersects" | "sets.equivalent" => Self::Ignores,
            "_+_" | ".distinct" | ".flatten" | ".reverse" | ".unwrapOpt" => Self::PassesOn,
            _ => Self::Reads,
        }
    }
}

/// The overloads that a call may mean.
pub(super) struct Function {
    bodies: Box<[Body]>,
    is_weighed: bool,
    /// See [`Run::may_have_panicked`].
    rearranges: bool,
    pub(super) order_use: OrderUse,
}

impl Function {
    pub(super) fn named(name: &str, arity: usize) -> Option<Self> {
        let is_meant = |it: &&Overload| it.arity == arity && it.names.contains(&name);
        let overloads = LIBRARIES.into_iter().flatten().filter(is_meant);
        let bodies: Box<[_]> = overloads.map(|overload| overload.body).collect();
        let is_weighed = !UNWEIGHED.split(' ').any(|cheap| cheap == name);
        let rearranges = matches!(name, ".distinct" | ".sort" | ".flatten");
        let order_use = OrderUse::of(name);
        (!bodies.is_empty()).then_some(Self { bodies, is_weighed, rearranges, order_use })
    }

    #[inline]
    pub(super) fn call<'a>(&self, run: &Run<'a>, args: &[Val<'a>]) -> Evaluated<'a> {
        if self.is_weighed {
            // The functions that are not weighed take their overload from the values.
            if run.has_lost_type.get() {
                return Err(Error::Doubt(
                    "before 1.37, its optional value loses its schema's types",
                ));
            }
            args.iter().try_for_each(|arg| run.weigh(*arg))?;
        }
        let result = self.bodies.iter().find_map(|body| body(run, args));
        result.unwrap_or_else(|| Err(Error::mismatch(args)))
    }

    /// Upstream counts the cost of a call even if one of its arguments has failed.
    #[cold]
    pub(super) fn pay_in_vain<'a>(&self, run: &Run<'a>, args: &[Val<'a>]) -> Evaluated<'a, ()> {
        run.may_have_panicked.update(|so_far| so_far || self.rearranges);
        args.iter().filter(|_| self.is_weighed).try_for_each(|arg| match *arg {
            // The only integer that these functions take is the depth of `flatten`.
            Val::Int(depth) if self.rearranges => run.spend(depth.try_into().unwrap_or(0)),
            arg => run.weigh(arg),
        })
    }
}

/// A size or an index.
fn count<'a>(n: usize) -> Val<'a> {
    Val::Int(n as i64)
}

/// An index, or -1.
fn place<'a>(found: Option<usize>) -> Val<'a> {
    found.map_or(Val::Int(-1), count)
}
