//! The functions that rules can call: the crate's ports of cel-go's extensions, and Kubernetes' own.

/// Makes the crate's kind of function pointer, which can capture nothing, out of a [`Function`].
macro_rules! overload {
    ($body:expr) => {
        |args| {
            let body: $crate::crd::cel::library::Function = $body;
            body(&args).map(::cel::common::value::CowVal::Owned)
        }
    };
}

mod conversions;
mod formats;
mod lists;
mod quantity;
mod regex;
mod semver;
mod urls;

use std::fmt::{Debug, Display};
use std::sync::{Arc, LazyLock};

use cel::common::functions::Function as Overload;
use cel::common::types::{
    CelBool, CelBytes, CelDuration, CelInt, CelList, CelMap, CelOptional, CelString, CelTimestamp,
    DURATION_TYPE, DYN_TYPE, INT_TYPE, STRING_TYPE, TIMESTAMP_TYPE, Type,
};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{Env, ExecutionError, extensions};
use chrono::{DateTime, FixedOffset, TimeDelta};
use dv_engine::{Instant, parse_duration};

use super::equality::{equal, is_list};
use super::meter;

pub(super) const EQUAL: &str = "@equal";
pub(super) const IN: &str = "@among";
/// Gives a double or a timestamp as text, and any other operand back.
pub(super) const SPELL: &str = "@spell";
/// These give their operand back, once they have charged for its size or the square of it.
pub(super) const WEIGH: &str = "@weigh";
pub(super) const WEIGH_SQUARED: &str = "@weighSquared";

const CONSISTENT: &str = "no two overloads overlap";

pub(super) type Boxed<'v> = Result<Box<dyn Val + 'v>, ExecutionError>;
type Args<'s, 'b, 'v> = &'s [CowVal<'b, 'v>];
type Function = for<'s, 'b, 'v> fn(Args<'s, 'b, 'v>) -> Boxed<'v>;

pub(super) fn environment() -> &'static Arc<Env> {
    static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
        use extensions::{lists as more_lists, network, sets, strings, two_var_comprehensions};
        let mut library = Library(Env::stdlib());
        for extension in [more_lists, network, sets, strings, two_var_comprehensions] {
            library.0.add_extension(extension).expect(CONSISTENT);
        }
        let parts = [
            redirected,
            conversions::add,
            formats::add,
            lists::add,
            quantity::add,
            regex::add,
            semver::add,
            urls::add,
        ];
        parts.into_iter().for_each(|add| add(&mut library));
        Arc::new(library.0)
    });
    &ENVIRONMENT
}

struct Library(Env);

impl Library {
    fn function<const N: usize>(&mut self, name: &str, types: [Type; N], body: Overload) {
        let id = format!("{name}{:?}", types.each_ref().map(Type::name));
        self.0.add_overload(name, &id, Vec::from(types), body).expect(CONSISTENT);
    }

    /// The first of `types` is the receiver's.
    fn method<const N: usize>(&mut self, name: &str, types: [Type; N], body: Overload) {
        let id = format!(".{name}{:?}", types.each_ref().map(Type::name));
        let mut types = Vec::from(types);
        self.0.add_member_overload(name, &id, types.remove(0), types, body).expect(CONSISTENT);
    }

    /// `isGreaterThan`, `isLessThan` and `compareTo`.
    fn comparisons<T: Class + Ord>(&mut self) {
        fn order<T: Class + Ord>(args: Args<'_, '_, '_>) -> Result<i64, ExecutionError> {
            Ok(opaque::<T>(&args[0])?.cmp(opaque(&args[1])?) as i64)
        }
        self.method(
            "isGreaterThan",
            [T::TYPE, T::TYPE],
            overload!(|args| boolean(order::<T>(args)? > 0)),
        );
        self.method(
            "isLessThan",
            [T::TYPE, T::TYPE],
            overload!(|args| boolean(order::<T>(args)? < 0)),
        );
        self.method("compareTo", [T::TYPE, T::TYPE], overload!(|args| integer(order::<T>(args)?)));
    }
}

/// The functions that `rewrite` calls in place of the crate's.
fn redirected(library: &mut Library) {
    library.function(
        EQUAL,
        [DYN_TYPE, DYN_TYPE],
        overload!(|args| boolean(equal(&*args[0], &*args[1]))),
    );
    library.function(
        IN,
        [DYN_TYPE, DYN_TYPE],
        overload!(|args| match args[1].as_container() {
            _ if is_list(&*args[1]) => {
                meter::spend(size(&*args[1]))?;
                boolean(items(&*args[1]).any(|item| equal(item, &*args[0])))
            }
            Some(map) => boolean(map.contains(&*args[0])?),
            None => Err(failure("no such overload")),
        }),
    );
    for (name, power) in [(WEIGH, 1), (WEIGH_SQUARED, 2)] {
        let added = library.0.add_overload_with(name, name, vec![DYN_TYPE], move |mut args| {
            weigh(&*args[0], power).map(|()| args.remove(0))
        });
        added.expect(CONSISTENT);
    }
    library.function("@duration", [DURATION_TYPE], overload!(|args| Ok(args[0].clone_as_boxed())));
    library.function(
        "@duration",
        [STRING_TYPE],
        overload!(|args| {
            let nanos = parse_duration(text(&args[0]).as_bytes());
            duration(nanos.ok_or_else(|| unconvertible("google.protobuf.Duration"))?)
        }),
    );
    library.function(
        "@timestamp",
        [TIMESTAMP_TYPE],
        overload!(|args| Ok(args[0].clone_as_boxed())),
    );
    library.function(
        "@timestamp",
        [INT_TYPE],
        overload!(|args| { timestamp(Instant { seconds: int(&args[0]), nanos: 0 }, b"Z") }),
    );
    library.function(
        "@timestamp",
        [STRING_TYPE],
        overload!(|args| {
            let text = text(&args[0]).as_bytes();
            let instant = Instant::from_rfc3339(text);
            timestamp(instant.ok_or_else(|| unconvertible("google.protobuf.Timestamp"))?, text)
        }),
    );
}

/// Charges for going through `value`, and for all that a copy of it would hold.
fn weigh(value: &dyn Val, power: u32) -> Result<(), ExecutionError> {
    let bytes = value.downcast_ref::<CelString>().map(|text| text.inner().len());
    let bytes = bytes.or_else(|| value.downcast_ref::<CelBytes>().map(|bytes| bytes.inner().len()));
    let weight = bytes.map_or_else(|| size(value), meter::traversal);
    meter::spend(weight.saturating_pow(power).saturating_mul(2))?;
    let list = value.downcast_ref::<CelList>().into_iter().flat_map(CelList::inner);
    let map = value.downcast_ref::<CelMap>().into_iter().flat_map(|map| map.inner().values());
    let optional = value.downcast_ref::<CelOptional>().and_then(CelOptional::inner);
    list.chain(map).map(|part| &**part).chain(optional).try_for_each(|part| weigh(part, 1))?;
    let is_built = |item: &dyn Val| {
        item.downcast_ref::<CelList>().is_some() || item.downcast_ref::<CelMap>().is_some()
    };
    // The crate's set functions would find such an item unequal to any view.
    if power > 1 && is_list(value) && items(value).any(is_built) {
        return Err(meter::doubt("it searches a list of lists or maps that it has built"));
    }
    Ok(())
}

/// A Rust type that stands for one of Kubernetes' opaque CEL types.
pub(super) trait Class: Clone + Debug + PartialEq + Send + Sync + 'static {
    const TYPE: Type;
}

#[derive(Debug)]
pub(super) struct Opaque<T>(pub(super) T);

impl<T: Class> StaticVal for Opaque<T> {}

impl<T: Class> Val for Opaque<T> {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        const { &T::TYPE }
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| self.0 == other.0)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(Self(self.0.clone()))
    }

    fn as_any(&self) -> Option<&dyn std::any::Any> {
        Some(self)
    }
}

// An overload is called only with the types that it declares, so these readers cannot miss.

fn opaque<'s, T: Class>(arg: &'s CowVal<'_, '_>) -> Result<&'s T, ExecutionError> {
    arg.downcast_ref::<Opaque<T>>().map(|arg| &arg.0).ok_or_else(|| failure("no such overload"))
}

fn text<'s>(arg: &'s CowVal<'_, '_>) -> &'s str {
    arg.downcast_ref::<CelString>().map_or("", CelString::inner)
}

fn int(arg: &CowVal<'_, '_>) -> i64 {
    arg.downcast_ref::<CelInt>().map_or(0, |n| *n.inner())
}

/// The items of a list, or the keys of a map.
pub(super) fn items<'b, 'v>(value: &'b (dyn Val + 'v)) -> impl Iterator<Item = &'b (dyn Val + 'v)> {
    let mut cursor = value.as_iterable().map(|iterable| iterable.iter());
    std::iter::from_fn(move || cursor.as_mut()?.next())
}

pub(super) fn size(value: &dyn Val) -> usize {
    value.as_sizer().map_or(0, |sizer| sizer.size().into_inner() as usize)
}

pub(super) fn boxed<'v>(value: impl Val + 'v) -> Boxed<'v> {
    Ok(Box::new(value))
}

fn boolean<'v>(value: bool) -> Boxed<'v> {
    boxed(CelBool::from(value))
}

fn integer<'v>(value: i64) -> Boxed<'v> {
    boxed(CelInt::from(value))
}

fn string<'v>(value: impl Into<String>) -> Boxed<'v> {
    boxed(CelString::from(value.into()))
}

fn strings<'v>(values: impl IntoIterator<Item = impl Into<String>>) -> Boxed<'v> {
    boxed(CelList::from(values.into_iter().map(string).collect::<Result<Vec<_>, _>>()?))
}

pub(super) fn duration<'v>(nanos: i64) -> Boxed<'v> {
    boxed(CelDuration::from(TimeDelta::nanoseconds(nanos)))
}

/// `instant`, which keeps the offset that `written` ends with.
pub(super) fn timestamp<'v>(instant: Instant, written: &[u8]) -> Boxed<'v> {
    let offset = written.last_chunk::<6>().and_then(|end| str::from_utf8(end).ok()?.parse().ok());
    let time = DateTime::from_timestamp(instant.seconds, instant.nanos)
        .filter(|_| instant.is_in_range())
        .ok_or_else(|| meter::doubt("it reads a time outside the years 1 to 9999"))?;
    let zoned = offset.map(|offset: FixedOffset| time.with_timezone(&offset));
    boxed(CelTimestamp::from(zoned.unwrap_or_else(|| time.fixed_offset())))
}

/// An error that upstream raises too.
pub(super) fn failure(message: impl Display) -> ExecutionError {
    ExecutionError::function_error("", message)
}

fn unconvertible(target: &str) -> ExecutionError {
    failure(format_args!("type conversion error from 'string' to '{target}'"))
}
