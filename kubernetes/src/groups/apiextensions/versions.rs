//! A definition's versions, with their subresources, columns and selectable fields.

use super::schema::{Demands, Schemas};
use crate::common::formats::DNS_1035_LABEL;
use crate::language::{
    Bytes, Duplicate, Edits, Flag, Format, Handle, Invalid, Node, Scope, Table, Text, TooMany,
    Value,
};

const MAX_SELECTABLE_FIELDS: usize = 8;

const UNDESCRIBED: &str = "must come with a schema";
const MISPLACED: &str = "must be the same in all versions exactly if the schema is";

const WARNING: Format = Format::new("1 to 256 bytes of printable text", |text| {
    // Rust escapes what Go does not print, and after the first character no combining mark.
    let is_printable = |c: char| {
        let mut pair = [b' '; 5];
        let len = c.encode_utf8(&mut pair[1..]).len();
        c.is_ascii_graphic()
            || str::from_utf8(&pair[..=len]).is_ok_and(|it| it.escape_debug().count() == 2)
    };
    (1..=256).contains(&text.len()) && text.chars().all(is_printable)
});

const PATH: Format = Format::new("a path that starts with '.'", |it| it.starts_with('.'));
const SPEC_PATH: Format = Format::new("a path under .spec", |it| it.starts_with(".spec."));
const STATUS_PATH: Format = Format::new("a path under .status", |it| it.starts_with(".status."));
const SELECTOR_PATH: Format = Format::new("a path under .spec or .status", |it| {
    it.is_empty() || SPEC_PATH.admits(it) || STATUS_PATH.admits(it)
});

/// In `v1beta1`, a spec may have a `version` instead of a list.
pub(super) fn list_sole_version(e: &Edits<'_>) {
    let (sole, versions) = (e.handle("version"), e.handle("versions"));
    let name = e.handle("versions[].name");
    let flags = [e.handle("versions[].served"), e.handle("versions[].storage")];
    e.when(e.has("version") & !e.has("versions"), |e| {
        e.edit(move |spec| {
            let reader = spec.cx.reader;
            let named = reader.with(Value::Nil, &name, spec.get(sole));
            let version =
                flags.iter().fold(named, |it, flag| reader.with(it, flag, Value::Bool(true)));
            spec.set_list(versions, [version]);
        });
    });
}

/// The rules of the spec on its versions.
pub(super) fn rules(t: &Table<'_>) {
    let versions = Versions::new(t);
    let (name, is_storage) = (versions.name, t.flag("versions[].storage"));
    t.field("versions")
        .holds("must have exactly one storage version", move |versions| {
            versions.each().filter(|it| it.get(is_storage)).count() == 1
        })
        .holds("must not repeat a name", move |versions| {
            let mut names = versions.new_set();
            versions.each().all(|it| names.insert(it.get(name)))
        });
    t.field("versions[]").rules(|t| {
        t.field("name").format(DNS_1035_LABEL);
        t.field("deprecationWarning").format(WARNING);
        t.field("deprecationWarning").forbidden().reported_as(Invalid).unless(t.has("deprecated"));
        presentation(t);
    });
    presentation(t);
    t.rule(
        "each version has a structural schema with valid defaults and rules, and selects only its fields",
        move |spec| versions.judge(spec),
    );
}

/// What a version has, or in `v1beta1` the spec for all versions.
fn presentation(t: &Table<'_>) {
    t.field("subresources.scale").rules(|t| {
        t.field("specReplicasPath").required().format(SPEC_PATH);
        t.field("statusReplicasPath").required().format(STATUS_PATH);
        t.field("labelSelectorPath").format(SELECTOR_PATH);
    });
    t.field("additionalPrinterColumns[]").rules(|t| {
        let formats =
            ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
        let types = ["boolean", "date", "integer", "number", "string"];
        t.field("name").required();
        t.field("type").required().one_of(types).reported_as(Invalid);
        t.field("format").optional().one_of(formats).reported_as(Invalid);
        t.fields(["jsonPath", "JSONPath"], |f| f.required().format(PATH));
    });
}

/// Something that each version has, and that `v1beta1` may hold once for all of them.
#[derive(Clone, Copy)]
struct Part {
    own: Handle,
    shared: Handle,
}

/// The rules that read a version's schema.
struct Versions {
    list: Handle,
    name: Handle<Bytes>,
    is_served: Handle<Flag>,
    preserves: Handle<Flag>,
    validation: Part,
    status: Part,
    selectable: Part,
    root: Handle,
    selected_path: Handle<Text>,
    schemas: Schemas,
    is_update: bool,
    /// An update may keep more selectable fields than the limit.
    keeps_excess: bool,
}

impl Versions {
    fn new(spec: &Scope<'_>) -> Self {
        let version = spec.scope("versions[]");
        let part = |own, shared| Part { own: version.handle(own), shared: spec.handle(shared) };
        Self {
            list: spec.handle("versions"),
            name: version.bytes("name"),
            is_served: version.flag("served"),
            preserves: spec.flag("preserveUnknownFields"),
            validation: part("schema", "validation"),
            status: part("subresources.status", "subresources.status"),
            selectable: part("selectableFields", "selectableFields"),
            root: version.scope("schema").handle("openAPIV3Schema"),
            selected_path: version.text("selectableFields[].jsonPath"),
            schemas: Schemas::new(version.scope("schema.openAPIV3Schema")),
            is_update: spec.is_update(),
            keeps_excess: spec.since(35),
        }
    }

    fn judge(&self, spec: &Node<'_, '_>) {
        let (new, old) = (self.distinct_roots(spec), self.distinct_roots(&spec.old()));
        let demands = self.schemas.demands(spec, new, old, spec.get(self.preserves));
        if spec.get(self.preserves) && demands.has_defaults {
            spec.at(self.preserves).invalid("must be false for the schema to have defaults");
        }
        self.require_schemas(spec);
        let has_status =
            |version: &Node<'_, '_>| version.has(self.status.own) || spec.has(self.status.shared);
        let judged = self.common(spec, self.validation, |it| {
            self.judge_schema(it, &demands, spec.items(self.list).any(|it| has_status(&it)));
        });
        if judged.is_none() {
            // Of versions with one name, the first says whether there is a status.
            let mut statuses = spec.new_map();
            for version in spec.items(self.list) {
                let has_status =
                    *statuses.or_insert_with(version.get(self.name), || has_status(&version));
                self.judge_schema(&version.at(self.validation.own), &demands, has_status);
            }
        }
        self.judge_selectable(spec);
    }

    fn judge_schema<'a>(&self, validation: &Node<'_, 'a>, demands: &Demands<'a>, has_status: bool) {
        if validation.has(self.root) {
            self.schemas.judge(&validation.at(self.root).against(&Value::Nil), demands, has_status);
        }
    }

    /// Calls `action` on the part if all versions have the same, which the server then judges once.
    fn common<'a, T>(
        &self,
        spec: &Node<'_, 'a>,
        part: Part,
        action: impl FnOnce(&Node<'_, 'a>) -> T,
    ) -> Option<T> {
        if spec.has(part.shared) {
            return Some(action(&spec.at(part.shared)));
        }
        let mut versions = spec.items(self.list);
        let first = versions.next()?;
        let first = first.at(part.own);
        versions.all(|it| first.equals(it.at(part.own).value)).then(|| action(&first))
    }

    /// The schemas of the versions, or only one if they share it.
    fn distinct_roots<'a>(&self, spec: &Node<'_, 'a>) -> &'a [Value<'a>] {
        let mut roots = spec.new_list();
        match self.common(spec, self.validation, |it| it.get(self.root)) {
            Some(root) => roots.push(root),
            None => roots.extend(spec.items(self.list).map(|it| self.root_of(&it))),
        }
        roots.retain(|root| !root.is_nil());
        roots.into_bump_slice()
    }

    fn root_of<'a>(&self, version: &Node<'_, 'a>) -> Value<'a> {
        let Part { own, shared } = self.validation;
        version.at(if version.has(shared) { shared } else { own }).get(self.root)
    }

    /// A definition that already lacked a schema needs one only where there is something to prune.
    fn require_schemas(&self, spec: &Node<'_, '_>) {
        let lacks_schema = |version: &Node<'_, '_>| self.root_of(version).is_nil();
        let is_legacy = self.is_update && spec.old().items(self.list).any(|it| lacks_schema(&it));
        for version in spec.items(self.list).filter(lacks_schema) {
            if !is_legacy || version.get(self.is_served) && !spec.get(self.preserves) {
                version.at(self.validation.own).at(self.root).required("must be set");
            }
        }
    }

    /// The server looks for the schema only beside the fields: both are shared, or neither is.
    fn judge_selectable<'a>(&self, spec: &Node<'_, 'a>) {
        let Part { own, shared } = self.selectable;
        if !spec.has(shared) && !spec.items(self.list).any(|it| it.has(own)) {
            return;
        }
        let old = spec.old();
        let old_common = self.common(&old, self.selectable, |it| *it.value);
        let judged = self.common(spec, self.selectable, |fields| {
            let judge = |it: &Node<'_, 'a>| self.judge_fields(fields, it, old_common);
            self.common(spec, self.validation, judge).unwrap_or_else(|| fields.invalid(MISPLACED));
        });
        if judged.is_some() {
            return;
        }
        let shares_schema = self.common(spec, self.validation, |_| ()).is_some();
        let mut old_fields = spec.new_map();
        let old_versions = old.items(self.list).filter(|_| old_common.is_none());
        old_fields.extend(old_versions.map(|it| (it.get(self.name), it.get(own))));
        for version in spec.items(self.list).filter(|it| it.has(own)) {
            let (fields, old) = (version.at(own), old_fields.get(version.get(self.name)).copied());
            match shares_schema {
                true => fields.invalid(MISPLACED),
                false if self.root_of(&version).is_nil() => fields.invalid(UNDESCRIBED),
                false => self.judge_fields(&fields, &version.at(self.validation.own), old),
            }
        }
    }

    fn judge_fields<'a>(
        &self,
        fields: &Node<'_, 'a>,
        validation: &Node<'_, 'a>,
        old: Option<Value<'a>>,
    ) {
        let root = validation.at(self.root).against(&Value::Nil);
        if !validation.is_set() {
            return fields.invalid(UNDESCRIBED);
        }
        self.schemas.judge_selectable(&root);
        let mut paths = fields.new_set();
        for field in fields.each() {
            let path = field.at(self.selected_path);
            if !path.is_set() {
                path.required("must be set");
            } else if self.schemas.judge_selected(&path, *root.value) && !paths.insert(path.bytes())
            {
                path.report(Duplicate, "must not repeat an earlier one");
            }
        }
        let is_kept = || self.keeps_excess && old.is_some_and(|old| fields.equals(&old));
        if paths.len() > MAX_SELECTABLE_FIELDS && !is_kept() {
            fields.report(TooMany, "must have at most 8 items");
        }
    }
}
