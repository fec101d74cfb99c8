//! dv's typed custom rules against the same rules in CEL, which `bookings.proto` states.

use dv_compiler::{Object, TypeValidator, Validator, ValidatorBuilder};
use prost_reflect::ReflectMessage;

use crate::bookings::{Booking, Slot};
use crate::{race, runtime_contenders};

pub(crate) fn with_rules(builder: ValidatorBuilder) -> ValidatorBuilder {
    builder
        .custom_type_with("Slot", |slot| {
            let (opens, closes) = (slot.integer("opens_at"), slot.integer("closes_at"));
            move |call| {
                if call.new.read(closes) < call.new.read(opens) {
                    call.at(closes).invalid("is before opens_at");
                }
            }
        })
        .custom_type_with("Booking", |booking| {
            let (slots, capacity) = (booking.any("slots"), booking.integer("capacity"));
            let pallets = booking.within(slots).integer("pallets");
            move |call| {
                let capacity = call.new.read(capacity);
                for (index, slot) in call.new.field(slots).items().enumerate() {
                    if slot.read(pallets) > capacity {
                        call.at(slots)
                            .at(index)
                            .at(pallets)
                            .invalid("is more than the truck holds");
                    }
                }
            }
        })
}

pub(crate) fn compare_all(rules: &Validator) {
    let [slots, bookings] = ["Slot", "Booking"].map(|name| rules.for_type(name).unwrap());
    println!("| Message | Bytes | dv, typed custom rule | Decode + runtime, CEL rule |");
    println!("|---|--:|--:|--:|");
    let backwards = Slot { closes_at: 1, ..slot(0) };
    compare(
        "one slot",
        &slots,
        &slot(0),
        &[backwards.clone(), Slot { dock: String::new(), ..slot(0) }],
    );
    let broken = [
        Booking { capacity: 1, ..booking(2) },
        Booking { slots: vec![backwards], ..booking(0) },
        booking(0),
    ];
    compare("10 slots", &bookings, &booking(10), &broken);
    compare("100 slots", &bookings, &booking(100), &broken);
}

fn slot(n: i32) -> Slot {
    Slot { dock: format!("dock-{n}"), opens_at: 480 + n, closes_at: 540 + n, pallets: 2 + n % 30 }
}

fn booking(slots: i32) -> Booking {
    Booking { slots: (0..slots).map(slot).collect(), capacity: 33 }
}

fn compare<M: ReflectMessage + Default>(
    name: &str,
    rules: &TypeValidator,
    valid: &M,
    broken: &[M],
) {
    let dv = |bytes: &[u8]| rules.create(Object::protobuf(bytes)).is_ok();
    let (runtime, dynamic) = runtime_contenders::<M>();
    let [dv, runtime, dynamic] = race([&dv, &runtime, &dynamic], valid, broken);
    let (size, peer) = (valid.encoded_len(), runtime.min(dynamic));
    println!("| {name} | {size} | {dv:.0} ns | {peer:.0} ns ({:.1}x) |", peer / dv);
}
