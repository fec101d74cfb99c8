//! The policies that say which amounts of a shared capacity can be asked for.

use crate::language::{Cond, Duplicate, Forbidden, Handle, Nanos, Node, Size, Table, UNIT, Value};

const MAX_VALUES: usize = 10;
const MILLI: i128 = UNIT / 1000;

#[derive(Clone, Copy)]
struct Amounts {
    capacity: Handle<Nanos>,
    default: Handle<Nanos>,
}

/// The policy in `field`, beside a capacity's `value`. It is checked where `applies` holds.
pub(super) fn request_policy(t: &Table<'_>, field: &'static str, applies: &Cond) {
    let capacity = t.quantity("value");
    t.field(field).optional().only_if(applies).rules(|t| {
        let amounts = Amounts { capacity, default: t.quantity("default") };
        let has_both = t.several("{validValues,validRange}");
        t.here().refuse(Forbidden, "must not have both validValues and validRange").when(has_both);
        t.then();
        t.field("default").required().when(t.has("{validValues,validRange}"));
        t.then();
        valid_values(t, amounts);
        t.field("validRange").rules(|t| valid_range(t, amounts));
    });
}

/// An amount in whole units, rounded away from zero.
fn units(nanos: i128) -> i128 {
    dv_engine::lowering::shorten(nanos, 9)
}

fn valid_values(t: &Table<'_>, Amounts { capacity, default }: Amounts) {
    let (has_fractions, since_38) = (t.enabled("DRAFractionalCapacityRange"), t.since(38));
    let identity = move |it: &Node<'_, '_>| match has_fractions {
        true if since_38 => (it.size(), 0),
        true => (it.size(), decimal_places(*it.value)),
        false if since_38 => {
            (Size::default(), units(it.nanos()).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
        }
        false => (Size::default(), it.wrapped_units()),
    };
    let searched = if t.since(35) { MAX_VALUES } else { usize::MAX };
    t.field("validValues")
        .optional()
        .rule("the values are in ascending order", |list| {
            for (before, it) in list.each().zip(list.each().skip(1)) {
                if it.size() < before.size() {
                    it.invalid("must not be less than the value before it");
                }
            }
        })
        .holds("must have the default among at most 10 values", move |list| {
            list.count() <= searched && list.each().any(|it| it.size() == list.at(default).size())
        });
    t.field("validValues")
        .limited_to(MAX_VALUES)
        .rule("no value is repeated", move |list| {
            let mut seen = list.new_set();
            for it in list.each().filter(|it| !seen.insert(identity(it))) {
                it.report(Duplicate, "must not repeat an earlier one");
            }
        })
        .each()
        .holds("must not be more than the capacity", move |it| it.size() <= it.at(capacity).size());
}

/// How many decimal places the server keeps of a quantity. 1.37 tells `1` from `1000m` by them.
fn decimal_places(quantity: Value<'_>) -> i64 {
    let Value::Quantity(text) = quantity else { return 0 };
    let text = str::from_utf8(text).unwrap_or_default().trim_start_matches(['+', '-']);
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let fraction = number.split_once('.').map_or(0, |(_, digits)| digits.len() as i64);
    let exponent = match "num kMGTPE".find(suffix) {
        _ if suffix.is_empty() => 0,
        _ if suffix.ends_with('i') => return if fraction > 0 { 9 } else { 0 },
        Some(rank) => 3 * rank as i64 - 9,
        None => suffix[1..].parse().unwrap_or(0),
    };
    fraction.saturating_sub(exponent).clamp(0, 9)
}

fn valid_range(t: &Table<'_>, Amounts { capacity, default }: Amounts) {
    let [min, max, step] = ["min", "max", "step"].map(|field| t.quantity(field));
    let (since_37, has_fractions) = (t.since(37), t.enabled("DRAFractionalCapacityRange"));
    let fits = move |it: &Node<'_, '_>| it.size() <= it.at(capacity).size();
    t.field("min").required();
    t.then();
    t.fields(["min", "max"], |f| f.holds("must not be more than the capacity", fits));
    t.field("max").holds("must not be less than min", move |it| it.size() >= it.at(min).size());
    t.rule("the default is within the range", move |range| {
        let against = |bound| range.at(default).size().cmp(&range.at(bound).size());
        let is_above = range.has(max) && against(max).is_gt();
        for (bound, is_past) in [(min, against(min).is_lt()), (max, is_above)] {
            match is_past {
                true if since_37 => range.at(default).invalid("must be within validRange"),
                true => range.at(bound).invalid("must leave the default within the range"),
                false => {}
            }
        }
    });
    t.rule("steps lead from min to the default and to max", move |range| {
        let given = || [default, min, max, step].into_iter().filter(|&it| range.has(it));
        let all_are = |detail, is_fine: fn(i128) -> bool| {
            let faulty = given().filter(|&it| !is_fine(range.get(it)));
            faulty.map(|it| range.at(it).invalid(detail)).count() == 0
        };
        // An amount that is too large to be read exactly is whole.
        let is_fraction = |nanos: i128| nanos % UNIT != 0 && nanos.abs() != i128::MAX;
        let is_fractional = has_fractions && given().any(|it| is_fraction(range.get(it)));
        let is_milli = |nanos| nanos % MILLI == 0 && i64::try_from(nanos / MILLI).is_ok();
        if is_fractional && !all_are("must be a 64-bit number of thousandths", is_milli) {
            return;
        }
        let Some(stride) = range.opt(step) else { return };
        // Before 1.37, a step of 0 makes the server fail, and a negative one is accepted.
        if stride == 0 || since_37 && stride < 0 {
            return range.at(step).invalid("must be more than 0");
        }
        if range.at(min).size() + range.at(step).size() > range.at(capacity).size() {
            range.at(step).invalid("must not lead from min past the capacity");
        }
        let is_whole = |nanos| (0..=i128::from(i64::MAX) * UNIT).contains(&nanos);
        if since_37 && !is_fractional && !all_are("must be from 0 to 2^63 - 1", is_whole) {
            return;
        }
        let scaled = |amount| match is_fractional {
            true => range.get(amount) / MILLI,
            false => range.at(amount).wrapped_units().into(),
        };
        let is_missed = |end| {
            i128::from((scaled(end) - scaled(min)) as i64).checked_rem(scaled(step)) != Some(0)
        };
        if [default, max].into_iter().filter(|&it| range.has(it)).any(is_missed) {
            range.at(step).invalid("must lead from min to the default, and to max");
        }
    });
}
