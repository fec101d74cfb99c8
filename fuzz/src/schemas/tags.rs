//! Random tags, each one where validation-gen accepts it.

use super::random::{Field, Type};
use crate::Choices;

const FORMATS: &[&str] = &[
    "short-name",
    "long-name",
    "long-name-caseless",
    "label-key",
    "prefixed-label-key",
    "label-value",
    "path-segment-name",
    "uuid",
    "extended-resource-name",
    "resource-pool-name",
    "resource-fully-qualified-name",
];
const GUARDS: &[&str] = &["ifEnabled(A)", "ifDisabled(A)", "ifEnabled(B)", "ifDisabled(B)"];

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Type,
    Field,
    Element,
    Key,
}

/// Where a tag goes.
#[derive(Clone, Copy)]
struct Site {
    scope: Scope,
    /// Inside `subfield`, which does not nest.
    in_subfield: bool,
    /// Inside `ifMode`, which drops the rules that upstream defers.
    in_mode: bool,
}

impl Site {
    const FIELD: Self = Self { scope: Scope::Field, in_subfield: false, in_mode: false };
    const TYPE: Self = Self { scope: Scope::Type, ..Self::FIELD };

    fn with(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}

fn is_guarded(tag: &str) -> bool {
    GUARDS.iter().any(|guard| tag.contains(guard))
}

pub(super) struct Tagger<'c, 'b>(pub(super) &'c mut Choices<'b>);

impl Tagger<'_, '_> {
    pub(super) fn for_type(&mut self, underlying: &Type, is_enum: bool) -> Vec<String> {
        let mut tags = self.some(underlying, Site::TYPE, 3);
        tags.extend(is_enum.then(|| self.marked("+k8s:enum".into())));
        tags.extend(self.list_semantics(underlying, Site::TYPE));
        self.shuffled(tags)
    }

    pub(super) fn for_constant(&mut self) -> Vec<String> {
        match self.0.below(8) {
            0 | 1 => vec![format!("+k8s:{}=+k8s:enumExclude", self.0.pick(GUARDS))],
            2 => vec!["+k8s:enumExclude".into()],
            _ => Vec::new(),
        }
    }

    pub(super) fn for_struct(&mut self, fields: &[Field]) -> Vec<String> {
        let tag = match self.0.below(16) {
            0 | 1 => self.subfield(fields, Site::TYPE),
            2 => Some(self.forced()),
            3 => Some("+k8s:opaqueType".into()),
            4 => return vec!["+k8s:supportsSubresource=\"/status\"".into()],
            _ => None,
        };
        tag.map(|tag| self.wrapped(tag)).into_iter().collect()
    }

    pub(super) fn for_field(&mut self, ty: &Type) -> Vec<String> {
        let mut tags = self.some(ty, Site::FIELD, 3);
        // Without a presence tag, a nil struct makes upstream panic, which hides every other error.
        let is_nil_struct = matches!((ty, ty.resolved()), (Type::Pointer(_), Type::Named(_)));
        if is_nil_struct && !self.0.one_in(16) {
            let tag =
                format!("+k8s:{}", self.0.pick(&["optional", "optional", "optional", "required"]));
            tags.push(self.marked(tag));
        } else if ty.can_be_unset() && !self.0.one_in(3) {
            let tag = self.presence();
            tags.push(self.wrapped(tag));
            if self.0.one_in(8) {
                tags.extend(self.literal(ty).map(|value| format!("+default={value}")));
            }
        }
        if !matches!(ty, Type::Named(definition) if definition.has_list_tags) {
            tags.extend(self.list_semantics(ty, Site::FIELD));
        }
        if self.0.one_in(24) {
            tags.push("+k8s:opaqueType".into());
        }
        tags.retain(|tag| !(ty.is_named_collection() && is_guarded(tag)));
        self.shuffled(tags)
    }

    /// Adds the tags that tie a struct's fields together.
    pub(super) fn relate(&mut self, fields: &mut [Field]) {
        let is_plain = |field: &Field, bool_too: bool| {
            !matches!(field.ty, Type::Pointer(_))
                && (matches!(field.ty.resolved(), Type::String)
                    || bool_too && matches!(field.ty, Type::Bool))
        };
        // For a typedef of a primitive, upstream's test of presence is not valid Go.
        let can_join = |field: &Field| {
            field.ty.can_be_unset()
                && !(matches!(field.ty, Type::Named(_)) && field.ty.is_primitive())
        };
        let members: Vec<usize> = (1..fields.len()).filter(|&at| can_join(&fields[at])).collect();
        for group in ["", "other"] {
            let chosen: Vec<usize> =
                members.iter().copied().filter(|_| !self.0.one_in(4)).collect();
            let named = |key: &str| {
                if group.is_empty() { String::new() } else { format!("({key}: \"{group}\")") }
            };
            let mut added = Vec::new();
            match self.0.below(if group.is_empty() { 6 } else { 16 }) {
                _ if chosen.is_empty() => {}
                0 | 1 => {
                    if is_plain(&fields[0], false) && self.0.one_in(2) {
                        added.push((0, format!("+k8s:unionDiscriminator{}", named("union"))));
                    }
                    for &at in &chosen {
                        let renamed = group.is_empty() && self.0.one_in(3);
                        let arguments = if renamed {
                            format!("(memberName: \"M{at}\")")
                        } else {
                            named("union")
                        };
                        added.push((at, format!("+k8s:unionMember{arguments}")));
                    }
                }
                2 => added.extend(
                    chosen
                        .iter()
                        .map(|&at| (at, format!("+k8s:zeroOrOneOfMember{}", named("union")))),
                ),
                3 | 4 if is_plain(&fields[0], true) => {
                    fields[0].tags.push(format!("+k8s:modeDiscriminator{}", named("modality")));
                    let modes = if matches!(fields[0].ty, Type::Bool) {
                        ["true", "false"]
                    } else {
                        ["a", "b"]
                    };
                    for &at in &chosen {
                        for _ in 0..=self.0.below(3) {
                            let tag = self.if_mode(&fields[at].ty, group, modes);
                            fields[at].tags.push(tag);
                        }
                    }
                }
                5 if can_join(&fields[0]) => {
                    for &at in &chosen {
                        let (this, sibling) = self.0.pick(&[(0, at), (at, 0)]);
                        added.push((
                            this,
                            format!(
                                "+k8s:dependent{}(\"{}\")",
                                self.0.pick(&["Required", "Forbidden"]),
                                fields[sibling].name
                            ),
                        ));
                    }
                }
                _ => {}
            }
            added.into_iter().for_each(|(at, tag)| fields[at].tags.push(self.wrapped(tag)));
        }
    }

    fn if_mode(&mut self, ty: &Type, group: &str, modes: [&str; 2]) -> String {
        let mode = self.0.pick(&modes);
        let arguments = if group.is_empty() {
            format!("\"{mode}\"")
        } else {
            format!("modality: \"{group}\", mode: \"{mode}\"")
        };
        let payload = if self.0.one_in(2) {
            self.presence()
        } else {
            self.rule(ty, Site { in_mode: true, ..Site::FIELD })
        };
        self.marked(format!("+k8s:ifMode({arguments})={payload}"))
    }

    fn shuffled(&mut self, mut tags: Vec<String>) -> Vec<String> {
        (1..tags.len()).for_each(|at| tags.swap(at, self.0.below(at + 1)));
        tags
    }

    fn marked(&mut self, tag: String) -> String {
        match self.0.below(8) {
            0 => format!("+k8s:alpha={tag}"),
            1 => format!("+k8s:beta(since: \"1.37\")={tag}"),
            _ => tag,
        }
    }

    fn wrapped(&mut self, tag: String) -> String {
        let tag =
            if self.0.one_in(8) { format!("+k8s:{}={tag}", self.0.pick(GUARDS)) } else { tag };
        self.marked(tag)
    }

    fn some(&mut self, ty: &Type, site: Site, bound: usize) -> Vec<String> {
        let count = self.0.below(bound);
        (0..count)
            .map(|_| {
                let tag = self.rule(ty, site);
                self.wrapped(tag)
            })
            .collect()
    }

    fn presence(&mut self) -> String {
        format!(
            "+k8s:{}",
            self.0.pick(&["optional", "optional", "optional", "required", "required", "forbidden"])
        )
    }

    fn forced(&mut self) -> String {
        let arguments = self.0.pick(&[
            "",
            "",
            "",
            "",
            "(flags: \"ShortCircuit\")",
            "(flags: \"ShortCircuit,NonError\")",
            "(cohort: \"c\")",
        ]);
        format!("+k8s:validateFalse{arguments}=\"m{}\"", self.0.below(64))
    }

    fn literal(&mut self, ty: &Type) -> Option<&'static str> {
        match ty.resolved() {
            Type::String => Some(self.0.pick(&["\"a\"", "\"b\"", "\"\""])),
            Type::Integer(_) => Some(self.0.pick(&["0", "1", "2"])),
            Type::Bool => Some(self.0.pick(&["true", "false"])),
            _ => None,
        }
    }

    /// One rule for a value of the type.
    fn rule(&mut self, ty: &Type, site: Site) -> String {
        self.fitting_rule(ty, site).unwrap_or_else(|| self.forced())
    }

    fn fitting_rule(&mut self, ty: &Type, site: Site) -> Option<String> {
        let size = self.0.below(4);
        let is_whole = matches!(site.scope, Scope::Field | Scope::Type);
        let is_collection = matches!(ty.resolved(), Type::List(_) | Type::Map(..) | Type::Bytes);
        Some(match (ty.resolved(), self.0.below(12)) {
            (_, 0)
                if site.scope != Scope::Key && (site.scope != Scope::Type || self.0.one_in(3)) =>
            {
                "+k8s:immutable".into()
            }
            (_, 1 | 2) if site.scope == Scope::Field && !site.in_mode => {
                let constraints = ["NoSet", "NoUnset", "NoModify", "NoAddItem", "NoRemoveItem"];
                let allowed = match ty.resolved() {
                    Type::Map(..) => &["NoSet", "NoUnset", "NoAddItem", "NoRemoveItem"],
                    _ if is_collection => &constraints[..2],
                    _ if ty.can_be_unset() => &constraints[..3],
                    _ => &constraints[2..3],
                };
                format!("+k8s:update={}", self.0.pick(allowed))
            }
            (_, 3) if site.in_subfield && site.scope == Scope::Field && ty.can_be_unset() => {
                self.presence()
            }
            (_, 4) => format!("+k8s:neq={}", self.literal(ty)?),
            (Type::String, 5..=7) => format!("+k8s:format=k8s-{}", self.0.pick(FORMATS)),
            (Type::String, 3 | 8..=10) => format!(
                "+k8s:{}={}",
                self.0.pick(&["maxLength", "minLength", "maxBytes"]),
                size + 1
            ),
            (Type::Integer(_), 5 | 6) if is_whole => "+k8s:monotonic".into(),
            (Type::Integer(_), 3..=10) => {
                format!("+k8s:{}={size}", self.0.pick(&["minimum", "maximum"]))
            }
            (Type::List(_) | Type::Bytes, 5 | 6) => {
                format!("+k8s:{}={size}", self.0.pick(&["maxItems", "minItems"]))
            }
            (Type::Map(..), 5) if is_whole => {
                format!("+k8s:{}={size}", self.0.pick(&["maxProperties", "minProperties"]))
            }
            (Type::Map(key, _), 6 | 7) => {
                format!("+k8s:eachKey={}", self.inner(key, site.with(Scope::Key)))
            }
            (Type::List(element) | Type::Map(_, element), 3..) if !site.in_mode => {
                format!("+k8s:eachVal={}", self.inner(element, site.with(Scope::Element)))
            }
            (Type::Named(definition), 3..=10) if !site.in_subfield && !site.in_mode => {
                self.subfield(&definition.fields, site)?
            }
            _ => return None,
        })
    }

    /// A rule inside a wrapper, now and then with a guard of its own.
    fn inner(&mut self, ty: &Type, site: Site) -> String {
        let tag = self.rule(ty, site);
        if self.0.one_in(3) { self.wrapped(tag) } else { tag }
    }

    fn subfield(&mut self, fields: &[Field], site: Site) -> Option<String> {
        // Upstream reads the field's own tags again at this site. It then misses the discriminator
        // of a mode, and on the type itself finds every declaration twice.
        let clashing: &[&str] = if site.scope == Scope::Type {
            &["ifMode", "Discriminator", "listType"]
        } else {
            &["ifMode"]
        };
        let clashes = |field: &Field| {
            field.tags.iter().any(|tag| clashing.iter().any(|name| tag.contains(name)))
        };
        let field = self.0.any(fields).filter(|field| {
            !field.name.is_empty() && !clashes(field) && !field.ty.is_named_collection()
        })?;
        let site = Site { in_subfield: true, ..site.with(Scope::Field) };
        Some(format!("+k8s:subfield({})={}", field.name, self.inner(&field.ty, site)))
    }

    /// What kind of list it is, and the tags that depend on that.
    fn list_semantics(&mut self, ty: &Type, site: Site) -> Vec<String> {
        let Type::List(element) = ty.resolved() else { return Vec::new() };
        let mut keys: Vec<&Field> = match element.resolved() {
            Type::Named(definition) => {
                definition.fields.iter().filter(|field| field.ty.is_primitive()).collect()
            }
            _ => Vec::new(),
        };
        keys.truncate(self.0.pick(&[1, 1, 1, 2, 0]));
        let kind = if keys.is_empty() { "set" } else { "map" };
        let mut tags = match self.0.below(8) {
            0 => return Vec::new(),
            1 => return vec!["+k8s:listType=atomic".into()],
            2 | 3 => vec!["+k8s:listType=atomic".into(), format!("+k8s:unique={kind}")],
            _ => vec![format!("+k8s:listType={kind}")],
        };
        tags.extend(keys.iter().map(|key| format!("+k8s:listMapKey={}", key.name)));
        tags.extend(self.0.one_in(8).then(|| "+k8s:customUnique".into()));
        let mut tags: Vec<_> = tags.into_iter().map(|tag| self.marked(tag)).collect();
        // Upstream refuses this if it has read some of the list's tags by then, but not all.
        if tags.iter().all(|tag| tag.starts_with("+k8s:list")) && self.0.one_in(3) {
            let elements = if keys.is_empty() || self.0.one_in(2) {
                "eachVal".into()
            } else {
                self.item(&keys)
            };
            tags.push(format!("+k8s:{elements}=+k8s:update=NoModify"));
            return tags;
        }
        for constraint in ["NoAddItem", "NoRemoveItem"] {
            if site.scope == Scope::Field && self.0.one_in(5) {
                tags.push(self.wrapped(format!("+k8s:update={constraint}")));
            }
        }
        if !keys.is_empty() {
            tags.extend(self.items(element, &keys, site));
        }
        tags
    }

    fn items(&mut self, element: &Type, keys: &[&Field], site: Site) -> Vec<String> {
        let mut tags = Vec::new();
        if matches!(keys, [key] if matches!(key.ty.resolved(), Type::String)) && self.0.one_in(3) {
            let member = self.0.pick(&["unionMember", "zeroOrOneOfMember"]);
            for value in self.0.pick(&[["a", "b"], ["b", "a"]]) {
                tags.push(
                    self.marked(format!("+k8s:item({}: \"{value}\")=+k8s:{member}", keys[0].name)),
                );
            }
        }
        for _ in 0..self.0.below(3) {
            let tag = format!(
                "+k8s:{}={}",
                self.item(keys),
                self.inner(element, site.with(Scope::Element))
            );
            tags.push(self.wrapped(tag));
        }
        tags
    }

    fn item(&mut self, keys: &[&Field]) -> String {
        let selector: Vec<_> = keys
            .iter()
            .filter_map(|key| Some(format!("{}: {}", key.name, self.literal(&key.ty)?)))
            .collect();
        format!("item({})", selector.join(", "))
    }
}
