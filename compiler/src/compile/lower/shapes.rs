//! Describes IR types to the engine's scanners.

use ahash::AHashMap;
use dv_engine::Schema;
use dv_engine::schema::{Dialect, Field, FieldDefault, JsonForm, Message, MessageId, Shape, Slot};

use crate::pack::ir::{self, Language, Pack};
use crate::pack::resolve::{Class, Member, Named, Ty};

/// A typedef of a list or map can hold itself. Below this depth, its contents are free-form.
const MAX_TYPEDEF_DEPTH: u8 = 8;

/// The messages of one program.
pub(crate) struct Shapes<'p> {
    pack: &'p Pack,
    defaults: bool,
    messages: Vec<Message>,
    /// The struct behind each message, including those whose fields are still to be described.
    structs: Vec<Named<'p>>,
    ids: AHashMap<&'p str, MessageId>,
}

impl<'p> Shapes<'p> {
    pub(super) fn new(pack: &'p Pack, defaults: bool) -> Self {
        Self { pack, defaults, messages: Vec::new(), structs: Vec::new(), ids: AHashMap::new() }
    }

    /// The shape of `root`, after describing every struct that it can hold.
    pub(super) fn describe(&mut self, root: Ty<'p>) -> Shape {
        let shape = self.shape(root, 0);
        while let Some(&named) = self.structs.get(self.messages.len()) {
            let fields: Vec<_> = named.members().map(|member| self.field(member)).collect();
            self.messages.push(Message {
                name: named.name.into(),
                form: json_form(named, &fields),
                fields,
                ..Message::default()
            });
        }
        shape
    }

    /// Has the scanner record a field. The fields of a type that is a scalar to the engine, such as
    /// `Time`, do not exist.
    pub(super) fn record(&mut self, member: Member<'p>) -> Option<Slot> {
        let id = self.ids.get(member.owner.name)?;
        Some(self.messages[id.0 as usize].record(member.index))
    }

    pub(super) fn presence_of(&self, member: Member<'p>) -> Option<dv_engine::lowering::Presence> {
        self.messages[self.ids.get(member.owner.name)?.0 as usize].presence_of(member.index)
    }

    pub(super) fn messages_mut(&mut self) -> &mut [Message] {
        &mut self.messages
    }

    pub(super) fn finish(self, language: Language) -> Schema {
        let dialect = match language {
            Language::Go => Dialect::Kubernetes,
            Language::Proto => Dialect::Proto,
        };
        Schema::new(self.messages, dialect)
    }

    fn field(&mut self, member: Member<'p>) -> Field {
        let (def, ty) = (member.def, Ty::of(self.pack, &member.def.ty));
        let shape = self.shape(ty, 0);
        let inline = member.is_inline() && matches!(shape.pointee(), Shape::Message(_));
        let name = if def.json.is_empty() && !inline { &def.name } else { member.json() };
        Field {
            alias: Some(def.json_alias.clone()).filter(|alias| !alias.is_empty()),
            inline,
            omit_empty: def.omit_empty,
            omit_zero: def.omit_zero,
            oneof: (!def.oneof.is_empty())
                .then(|| member.owner.def.fields.iter().position(|other| other.oneof == def.oneof))
                .flatten(),
            default: self.defaults.then(|| default(member)).flatten(),
            ..Field::new(name, def.number, shape)
        }
    }

    fn shape(&mut self, ty: Ty<'p>, depth: u8) -> Shape {
        let mut inner = |inner| Box::new(self.shape(ty.resolve(inner), depth + 1));
        let shape = match (ty.class, ty.named) {
            _ if depth > MAX_TYPEDEF_DEPTH => Shape::Any,
            (Class::Int(_), Some(Named { def, .. })) if def.language == Language::Proto => {
                let values = def.constants.iter();
                Shape::Enum(
                    values.filter_map(|c| Some((c.name.clone(), c.value.parse().ok()?))).collect(),
                )
            }
            (Class::Bool, _) => Shape::Bool,
            (Class::String, _) => Shape::String,
            (Class::Int(int), _) => Shape::Int(int),
            (Class::Float { bits: 32 }, _) => Shape::Float32,
            (Class::Float { .. }, _) => Shape::Float64,
            (Class::List(_), _) if ty.is_bytes() => Shape::Bytes,
            (Class::List(item), _) => Shape::List(inner(item)),
            (Class::Map(key, value), _) => Shape::Map(inner(key), inner(value)),
            (Class::Struct(named), _) => self.struct_shape(named),
            (Class::Any | Class::Unsupported(_) | Class::Missing(_), _) => Shape::Any,
        };
        if ty.pointer { Shape::Pointer(Box::new(shape)) } else { shape }
    }

    fn struct_shape(&mut self, named: Named<'p>) -> Shape {
        match named.name {
            "k8s.io/apimachinery/pkg/apis/meta/v1.Time" => Shape::Time,
            "k8s.io/apimachinery/pkg/apis/meta/v1.MicroTime" => Shape::MicroTime,
            "k8s.io/apimachinery/pkg/api/resource.Quantity" => Shape::Quantity,
            "time.Time" => Shape::Time,
            name => Shape::Message(*self.ids.entry(name).or_insert_with(|| {
                self.structs.push(named);
                MessageId(self.structs.len() as u32 - 1)
            })),
        }
    }
}

fn default(member: Member<'_>) -> Option<FieldDefault> {
    let default = member.def.default.as_ref()?;
    // A sibling's own default must ask less than this one, or reading the two might never end.
    let sibling = |name: &str, asks_less: fn(&ir::FieldDefault) -> bool| {
        let sibling = member.owner.members().find(|sibling| sibling.json() == name)?;
        sibling.def.default.as_ref().is_none_or(asks_less).then_some(sibling.index)
    };
    let when = match &default.when {
        Some((name, value)) => Some((sibling(name, |own| own.when.is_none())?, value.to_string())),
        None => None,
    };
    let with = match &default.with {
        Some(name) => Some(sibling(name, |_| false)?),
        None => None,
    };
    Some(FieldDefault { json: default.value.to_string(), when, with })
}

/// How JSON spells the types that have a codec of their own.
fn json_form(named: Named<'_>, fields: &[Field]) -> JsonForm {
    let raw = || fields.iter().position(|field| field.shape == Shape::Bytes).map(JsonForm::Raw);
    let with = |count: usize, form| (fields.len() == count).then_some(form);
    let (package, name) = named.split();
    // 1.38 moves these types from `apiextensions-apiserver` to `apiextensions-api`.
    let is_extensions = package.starts_with("k8s.io/apiextensions-api")
        && package.contains("/pkg/apis/apiextensions/");
    let form = match (package, name) {
        ("k8s.io/apimachinery/pkg/apis/meta/v1", "FieldsV1")
        | ("k8s.io/apimachinery/pkg/runtime", "RawExtension")
        | ("google.protobuf", "Any") => raw(),
        ("k8s.io/apimachinery/pkg/apis/meta/v1", "Duration") => with(1, JsonForm::GoDuration),
        ("k8s.io/apimachinery/pkg/util/intstr", "IntOrString") => with(3, JsonForm::IntOrString),
        (_, "JSON") if is_extensions => raw(),
        (_, "JSONSchemaPropsOrBool") if is_extensions => with(2, JsonForm::SchemaOrBool),
        (_, "JSONSchemaPropsOrArray" | "JSONSchemaPropsOrStringArray") if is_extensions => {
            with(2, JsonForm::SchemaOrList)
        }
        ("google.protobuf", "Timestamp") => with(2, JsonForm::Timestamp),
        ("google.protobuf", "Duration") => with(2, JsonForm::ProtoDuration),
        ("google.protobuf", "FieldMask") => with(1, JsonForm::FieldMask),
        ("google.protobuf", "Value") => with(6, JsonForm::ProtoValue),
        ("google.protobuf", _) if name == "Struct" || name.ends_with("Value") => {
            with(1, JsonForm::Wrapper)
        }
        _ => None,
    };
    form.unwrap_or_default()
}
