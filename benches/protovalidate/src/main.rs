//! Bytes to verdict with dv, and with prost-protovalidate's runtime and generated validators.
//!
//! The contenders take turns in short rounds, and each figure is the median round. With the
//! argument `custom`, only custom rules are measured.

mod custom;

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use dv_compiler::{Object, TypeValidator, Validator};
use prost_protovalidate::Validate;
use prost_reflect::{DynamicMessage, ReflectMessage};

use crate::orders::{Address, Item, Order};

/// A module with the generated messages of a package, and the descriptors that they reflect through.
macro_rules! package {
    ($name:ident) => {
        mod $name {
            static POOL: std::sync::LazyLock<prost_reflect::DescriptorPool> =
                std::sync::LazyLock::new(|| {
                    let set =
                        include_bytes!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".binpb"));
                    prost_reflect::DescriptorPool::decode(&set[..]).unwrap()
                });
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    };
}

package!(bookings);
package!(orders);
include!(concat!(env!("OUT_DIR"), "/validate_impl.rs"));

const ROUNDS: usize = 25;
const ROUND: Duration = Duration::from_millis(20);

/// Says whether a message's bytes are valid.
type Contender<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

fn main() {
    let rules =
        custom::with_rules(Validator::builder(dv_compiler::include_pack!())).build().unwrap();
    if std::env::args().nth(1).is_none_or(|only| only != "custom") {
        compare_tags(&rules);
        println!();
    }
    custom::compare_all(&rules);
}

fn compare_tags(rules: &Validator) {
    let [items, orders] = ["Item", "Order"].map(|name| rules.for_type(name).unwrap());
    println!(
        "| Message | Bytes | dv | Decode + generated | Decode + runtime | dv on two threads | Generated on two |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let broken_items = [
        Item { sku: "Capital".into(), ..item(0) },
        Item { title: String::new(), ..item(0) },
        Item { quantity: 1001, ..item(0) },
        Item { cents: -1, ..item(0) },
    ];
    compare("small", &items, &item(1), &broken_items);
    let broken_orders = [
        Order { id: "1234".into(), ..order(1, 1) },
        Order { address: None, ..order(1, 1) },
        Order { items: broken_items.to_vec(), ..order(1, 1) },
        Order { flags: vec!["twice".into(); 2], ..order(1, 1) },
        Order { labels: [("k".repeat(64), String::new())].into(), ..order(1, 1) },
        order(0, 1),
        order(1, 33),
    ];
    compare("medium", &orders, &order(10, 4), &broken_orders);
    compare("large", &orders, &order(1000, 32), &broken_orders);
}

fn item(n: usize) -> Item {
    let (sku, title) = (format!("crate-{n:05}"), format!("Wooden crate, size {n}"));
    Item { sku, title, quantity: 1 + n as i32 % 900, cents: 1999 + n as i64 }
}

fn order(items: usize, extras: usize) -> Order {
    Order {
        id: "0b9e6c1a-52f4-4c57-9d0e-7a3f1c2b8e64".into(),
        address: Some(Address {
            street: "12 Harbour Road".into(),
            city: "Rotterdam".into(),
            country: "NL".into(),
        }),
        items: (0..items).map(item).collect(),
        flags: (0..extras).map(|n| format!("flag-{n}")).collect(),
        labels: (0..extras).map(|n| (format!("label-{n}"), format!("value number {n}"))).collect(),
        note: "Leave it at the gate.".into(),
    }
}

fn compare<M: ReflectMessage + Validate + Default>(
    name: &str,
    rules: &TypeValidator,
    valid: &M,
    broken: &[M],
) {
    let dv = |bytes: &[u8]| rules.create(Object::protobuf(bytes)).is_ok();
    let generated = |bytes: &[u8]| M::decode(bytes).unwrap().validate().is_ok();
    let (runtime, dynamic) = runtime_contenders::<M>();
    let bytes = valid.encode_to_vec();
    let scaling = [&dv as Contender<'_>, &generated].map(|accepts| two_threads(accepts, &bytes));
    let [dv, generated, runtime, dynamic] =
        race([&dv, &generated, &runtime, &dynamic], valid, broken);
    let peers =
        [generated, runtime.min(dynamic)].map(|time| format!("{time:.0} ns ({:.1}x)", time / dv));
    let (size, peers) = (bytes.len(), peers.join(" | "));
    println!(
        "| {name} | {size} | {dv:.0} ns | {peers} | {:.2}x | {:.2}x |",
        scaling[0], scaling[1]
    );
}

/// The runtime validator on a prost message and on a dynamic one. It transcodes the former, so it
/// may do better on the latter.
fn runtime_contenders<M: ReflectMessage + Default>()
-> (impl Fn(&[u8]) -> bool + Sync, impl Fn(&[u8]) -> bool + Sync) {
    let [for_prost, for_dynamic] = [(); 2].map(|()| prost_protovalidate::Validator::new());
    let descriptor = M::default().descriptor();
    (
        move |bytes: &[u8]| for_prost.validate(&M::decode(bytes).unwrap()).is_ok(),
        move |bytes: &[u8]| {
            for_dynamic
                .validate(&DynamicMessage::decode(descriptor.clone(), bytes).unwrap())
                .is_ok()
        },
    )
}

/// Each contender's time on `valid`, once all of them have refused everything that is `broken`.
fn race<M: prost::Message, const N: usize>(
    contenders: [Contender<'_>; N],
    valid: &M,
    broken: &[M],
) -> [f64; N] {
    for (message, accepts) in broken.iter().flat_map(|message| contenders.map(|c| (message, c))) {
        assert!(!accepts(&message.encode_to_vec()), "the rules differ");
    }
    let (bytes, mut rounds) = (valid.encode_to_vec(), [const { Vec::new() }; N]);
    for _ in 0..ROUNDS {
        for (times, accepts) in rounds.iter_mut().zip(contenders) {
            times.push(nanoseconds(accepts, &bytes, ROUND));
        }
    }
    rounds.map(median)
}

/// How many times the throughput of one thread two threads reach, each in its best round: a busy
/// neighbour only ever takes from a core.
fn two_threads(accepts: Contender<'_>, bytes: &[u8]) -> f64 {
    // Long enough for the scheduler to give each thread a core of its own.
    let rate = || 1.0 / nanoseconds(accepts, bytes, 4 * ROUND);
    let (mut one, mut two) = (0f64, 0f64);
    for _ in 0..ROUNDS {
        one = one.max(rate());
        two = two.max(thread::scope(|scope| {
            let other = scope.spawn(rate);
            rate() + other.join().unwrap()
        }));
    }
    two / one
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The mean time of one verdict, over a round.
fn nanoseconds(accepts: Contender<'_>, bytes: &[u8], round: Duration) -> f64 {
    let (start, batch, mut calls) = (Instant::now(), 1 + 20_000 / bytes.len(), 0);
    while start.elapsed() < round {
        (0..batch).for_each(|_| assert!(accepts(black_box(bytes))));
        calls += batch;
    }
    start.elapsed().as_nanos() as f64 / calls as f64
}
