//! Finds the types that validation cannot go into, and those that the scanners cannot hold.

use ahash::AHashMap;

use super::tagged::TaggedTypes;
use crate::Diagnostic;
use crate::compile::tags::Problem;
use crate::pack::ir::Pack;
use crate::pack::resolve::{Class, Member, Named, Ty};

/// The scanners index fields with 16 bits.
const MAX_FIELDS: usize = 10_000;
const MAX_NESTING_BY_VALUE: usize = 100;

/// Why validation cannot go into a type.
pub(super) struct Refusal {
    pub(super) problem: Problem,
    pub(super) contents: Contents,
}

/// What is known about the types within a refused one.
pub(super) enum Contents {
    /// The pack lists them, so one can tell whether they have rules.
    Listed,
    /// The pack does not say what they are, as for a generic type.
    Unknown,
    /// The pack does not define them, so not even their bytes can be checked.
    Undefined,
}

/// Why a field or typedef of type `ty` cannot have rules, if so.
pub(super) fn refusal(ty: Ty<'_>) -> Option<Refusal> {
    let element = ty.element();
    let what = match ty.class {
        Class::Missing(name) => {
            let problem = format!("the type {name} is not defined").into();
            return Some(Refusal { problem, contents: Contents::Undefined });
        }
        Class::Unsupported(what) => what,
        Class::List(_) | Class::Map(..) if ty.pointer => "pointer to a list or map",
        Class::List(_) if element.is_some_and(|e| e.is_collection() && !e.is_bytes()) => {
            "list of lists or maps"
        }
        Class::Map(..) if element.is_some_and(|e| matches!(e.class, Class::Map(..))) => {
            "map of maps"
        }
        // A named element is looked at in its own turn.
        _ => return element.filter(|element| element.named.is_none()).and_then(refusal),
    };
    // A type that the pack only describes would be named twice.
    let subject = if ty.to_string() == what { String::new() } else { format!("{ty}: ") };
    let problem = Problem::from(format!("{subject}a {what} cannot be validated"))
        .help("wrap the inner type in a struct");
    let contents = match what {
        "fixed-size array" | "generic type" => Contents::Unknown,
        "proto2 group" => Contents::Undefined,
        _ => Contents::Listed,
    };
    Some(Refusal { problem, contents })
}

/// Errors for the structs that contain themselves, or that are too large, once what they hold by
/// value or embed is counted in. Go would not compile the former, but a pack file could hold one.
pub(crate) fn oversized<'p>(pack: &'p Pack, types: &[Named<'p>]) -> Vec<Diagnostic> {
    let mut sizes = Sizes::default();
    let refused = types.iter().filter(|&&named| sizes.measure(pack, named, 0).is_none());
    let error = |named: &Named<'_>| {
        let message =
            format!("{} contains itself, or has more than {MAX_FIELDS} fields", named.split().1);
        Diagnostic::error(&named.def.file, named.def.at, message)
            .help("hold it in a named pointer field")
    };
    let members = types.iter().flat_map(|named| named.members());
    refused.map(error).chain(members.filter_map(|member| endless_default(pack, member))).collect()
}

/// The error for a default that holds a struct which may need the same default again.
fn endless_default(pack: &Pack, member: Member<'_>) -> Option<Diagnostic> {
    member.def.default.as_ref().filter(|default| default.value.to_string().contains('{'))?;
    let ty = Ty::of(pack, &member.def.ty);
    let held = ty.named.or_else(|| ty.element()?.named)?;
    pack.reachable([held.name]).contains_key(member.owner.name).then(|| {
        Diagnostic::error(
            &member.owner.def.file,
            member.def.at,
            "this default could recur without end",
        )
        .help("give a recursive field no default")
    })
}

/// The warning for a map of lists, whose items upstream never visits, if their type has rules.
pub(super) fn unvisited_items(ty: Ty<'_>, tagged: &TaggedTypes<'_, '_>) -> Option<Problem> {
    let list = ty.key().and(ty.element()).filter(|list| ty.named.or(list.named).is_none())?;
    let item = list.element()?.named.filter(|item| tagged.has_rules(item.name))?;
    let problem =
        Problem::from(format!("the rules of {} do not run in a map of lists", item.split().1));
    Some(problem.help("give the list a type of its own"))
}

#[derive(Default)]
struct Sizes<'p> {
    /// How many fields each type has. It is `None` while the type is being measured, which is how a
    /// cycle shows, and stays so if the type is refused.
    fields: AHashMap<&'p str, Option<usize>>,
}

impl<'p> Sizes<'p> {
    fn measure(&mut self, pack: &'p Pack, named: Named<'p>, depth: usize) -> Option<usize> {
        if let Some(&known) = self.fields.get(named.name) {
            return known;
        }
        self.fields.insert(named.name, None);
        let mut total = named.def.fields.len();
        for member in named.members() {
            let ty = Ty::of(pack, &member.def.ty);
            if let (Class::Struct(inner), true) = (ty.class, !ty.pointer || member.is_inline()) {
                let deeper = Some(depth + 1).filter(|&depth| depth < MAX_NESTING_BY_VALUE)?;
                total += self.measure(pack, inner, deeper)?;
            }
        }
        let total = Some(total).filter(|&total| total <= MAX_FIELDS);
        self.fields.insert(named.name, total);
        total
    }
}
