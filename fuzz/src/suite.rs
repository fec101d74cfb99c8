//! Draws requests for the types of a pack.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use dv_compiler::ir::{Kind, Pack};

use crate::generate::{Generator, Shapes, Value, options};
use crate::{Case, Choices, Encoded, Encoding, Manner};

/// Each set of options costs dv a compilation of each type, so there are only a few.
const OPTION_SETS: u8 = 6;

/// The roots of a pack, and what it takes to make up requests for them.
pub struct Suite {
    shapes: Shapes,
    roots: Vec<Root>,
}

struct Root {
    ty: String,
    kind: Option<Kind>,
    subresources: Vec<String>,
    option_sets: Vec<BTreeMap<String, bool>>,
    has_protobuf: bool,
}

/// A request that is not yet encoded.
pub struct Draft<'s> {
    root: &'s Root,
    new: Value<'s>,
    old: Option<Value<'s>>,
    subresource: &'s str,
    options: &'s BTreeMap<String, bool>,
}

impl Suite {
    /// Requests for a release's kinds, or for the roots of any other pack.
    pub fn new(pack: &Pack) -> Self {
        let root = |ty: &String, kind: Option<&Kind>| {
            let def = &pack.types[ty];
            let has_protobuf = def.fields.iter().any(|field| field.number != 0);
            let names: BTreeSet<_> =
                pack.reachable([ty.as_str()]).into_values().flat_map(options).collect();
            let option_set =
                |set| names.iter().map(|&name| (name.to_owned(), is_on(name, set))).collect();
            // A release has a default for every option, but another pack can be left without any.
            let undefined = pack.release.is_none().then(BTreeMap::new);
            let option_sets = (0..OPTION_SETS).map(option_set).chain(undefined).collect();
            Root {
                ty: ty.clone(),
                kind: kind.cloned(),
                subresources: def.subresources.clone(),
                option_sets,
                has_protobuf,
            }
        };
        let roots = match pack.release {
            Some(_) => pack.kinds.iter().map(|kind| root(&kind.ty, Some(kind))).collect(),
            None => pack
                .types
                .iter()
                .filter(|(_, def)| def.root)
                .map(|(ty, _)| root(ty, None))
                .collect(),
        };
        Self { shapes: Shapes::new(pack), roots }
    }

    /// The names of the types that requests are drawn for.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.roots.iter().map(|root| root.ty.as_str())
    }

    /// Draws no more requests for the types that `keep` rejects.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.roots.retain(|root| keep(&root.ty));
    }

    /// A create or an update.
    pub fn draw(&self, manner: Manner, choices: &mut Choices<'_>) -> Draft<'_> {
        let root = &self.roots[choices.below(self.roots.len())];
        let subresource = match choices.below(32) {
            0..=27 if root.subresources.is_empty() => "",
            31 => "/status",
            _ => choices.any(&root.subresources).map_or("", |path| path.trim_end_matches('/')),
        };
        let options = &root.option_sets[choices.below(root.option_sets.len())];
        let is_update = choices.one_in(2);
        let (new, old) = Generator::new(&self.shapes, choices, manner).request(&root.ty, is_update);
        Draft { root, new, old, subresource, options }
    }
}

/// All off, all on, and then mixtures.
fn is_on(option: &str, set: u8) -> bool {
    let mut hasher = DefaultHasher::new();
    (option, set / 2).hash(&mut hasher);
    (set > 1 && hasher.finish().is_multiple_of(2)) != (set % 2 == 1)
}

impl Draft<'_> {
    /// Whether its type can be written as protobuf.
    pub(crate) fn has_protobuf(&self) -> bool {
        self.root.has_protobuf
    }

    /// The request with its objects in `encoding`, or in JSON if its type has no other.
    pub fn encode(&self, encoding: Encoding, choices: &mut Choices<'_>) -> Case {
        let encoding = if self.has_protobuf() { encoding } else { Encoding::Json };
        let mut encode =
            |value: &Value<'_>| Encoded(value.encode(encoding, self.root.kind.as_ref(), choices));
        Case {
            ty: self.root.ty.clone(),
            object: encode(&self.new),
            old: self.old.as_ref().map(encode),
            subresource: self.subresource.to_owned(),
            options: self.options.clone(),
            ..Case::default()
        }
    }
}
