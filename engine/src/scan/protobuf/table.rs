//! Per-message tables that turn a field's tag into what to do with it, in one lookup.

use super::skip::{Header, Node, levels};
use super::wire::{FIXED32, FIXED64, LEN, VARINT, Wire};
use crate::Marking;
use crate::Schema;
use crate::presence::PresenceMap;
use crate::schema::{Dialect, Field, Int, IntEncoding, MessageId, Shape};

/// Field numbers below this, which is nearly all, are looked up by index.
pub(crate) const DENSE_NUMBERS: u32 = 128;

// The tables that every schema starts with. Those of its messages follow.
const TIME: u32 = 0;
const MICRO_TIME: u32 = 1;
const QUANTITY: u32 = 2;
const FIRST_MESSAGE: u32 = 3;

/// How to check a field's payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Code {
    /// Not in the schema, or a tag that the dense table cannot judge.
    #[default]
    Unknown,
    /// A varint.
    Varint,
    /// A string with nothing inside to check.
    Bytes,
    /// Four bytes.
    Fixed32,
    /// Eight bytes.
    Fixed64,
    /// A string that must be UTF-8.
    Utf8,
    /// A string that must be a quantity.
    QuantityText,
    /// A message.
    Message,
    /// A message that is a time.
    Time,
    /// A map entry.
    Entry,
    /// An entry of a map from strings to strings that need not be UTF-8.
    TextEntry,
    /// An entry of a map from such strings to messages.
    MessageEntry,
    /// Numbers packed into a string.
    Packed,
    /// A proof has a guard for this field, which decides how it is read.
    Guarded,
}

/// What to record of a field. The commonest cases are told apart here, to spare a second dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub(crate) enum Keep {
    NothingOfVarint,
    NothingOfBytes,
    /// A string that need not be UTF-8.
    Str,
    /// A plain varint of 32 or 64 bits.
    Int,
    Bool,
    StrPointer,
    IntPointer,
    BoolPointer,
    /// A `Time`, as opposed to a `MicroTime`.
    Time,
    NothingOfTime,
    Struct,
    Structs,
    /// A list of strings that need not be UTF-8.
    Strs,
    /// A map with such keys and values.
    StrMap,
    /// A map with such keys and other values.
    OtherMap,
    NothingOfMessage,
    #[default]
    Nothing,
    Other,
}

impl Keep {
    /// Whether a zero leaves the field unset.
    #[inline(always)]
    pub(crate) fn passes_over_zero(self) -> bool {
        self <= Self::Bool
    }

    pub(crate) fn is_nothing(self) -> bool {
        use Keep::{Nothing, NothingOfBytes, NothingOfMessage, NothingOfTime, NothingOfVarint};
        matches!(
            self,
            Nothing | NothingOfVarint | NothingOfBytes | NothingOfTime | NothingOfMessage
        )
    }
}

/// What a tag means.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Op {
    pub(crate) code: Code,
    pub(crate) keep: Keep,
    /// The index of the field.
    pub(crate) field: u16,
    /// The table of a message, or of a map's message values.
    pub(crate) child: u32,
}

/// What a field's payload decodes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Bool,
    Int(Int),
    Float32,
    Float64,
    Str,
    Utf8,
    Bytes,
    QuantityText,
    /// A message, whose table says what to make of it.
    Message(u32),
}

impl Element {
    #[inline]
    pub(crate) fn wire_type(self) -> u8 {
        match self {
            Element::Int(Int { encoding: IntEncoding::Fixed, bits: 64, .. }) | Element::Float64 => {
                FIXED64
            }
            Element::Int(Int { encoding: IntEncoding::Fixed, .. }) | Element::Float32 => FIXED32,
            Element::Bool | Element::Int(_) => VARINT,
            _ => LEN,
        }
    }

    #[inline]
    pub(crate) fn code(self) -> Code {
        match self {
            Element::Utf8 => Code::Utf8,
            Element::QuantityText => Code::QuantityText,
            Element::Message(TIME | MICRO_TIME) => Code::Time,
            Element::Message(_) => Code::Message,
            Element::Str | Element::Bytes => Code::Bytes,
            _ if self.wire_type() == VARINT => Code::Varint,
            _ if self.wire_type() == FIXED32 => Code::Fixed32,
            _ => Code::Fixed64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cardinality {
    One,
    List,
    /// A map with such keys.
    Map(Element),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WireField {
    pub(crate) number: u32,
    pub(crate) element: Element,
    pub(crate) cardinality: Cardinality,
    recorded: bool,
    is_pointer: bool,
}

impl WireField {
    fn one(number: u32, element: Element) -> Self {
        Self { number, element, cardinality: Cardinality::One, recorded: true, is_pointer: true }
    }

    /// What the field at `index` is when it comes with `wire_type`, if it may.
    pub(crate) fn op(&self, index: usize, wire_type: u8) -> Option<Op> {
        let code = match self.cardinality {
            Cardinality::Map(_) if wire_type != LEN => return None,
            Cardinality::Map(key) => match (key, self.element) {
                (Element::Str, Element::Str | Element::Bytes) => Code::TextEntry,
                (Element::Str, Element::Message(_)) => Code::MessageEntry,
                _ => Code::Entry,
            },
            _ if wire_type == self.element.wire_type() => self.element.code(),
            Cardinality::List if wire_type == LEN => Code::Packed,
            _ => return None,
        };
        let child = if let Element::Message(table) = self.element { table } else { 0 };
        let keep = match (self.cardinality, self.element) {
            _ if !self.recorded => match code {
                Code::Varint => Keep::NothingOfVarint,
                Code::Bytes => Keep::NothingOfBytes,
                Code::Time => Keep::NothingOfTime,
                Code::Message => Keep::NothingOfMessage,
                _ => Keep::Nothing,
            },
            // The scanner notes the fields that it has met in one word.
            _ if index >= u64::BITS as usize => Keep::Other,
            (Cardinality::One, Element::Str) if self.is_pointer => Keep::StrPointer,
            (Cardinality::One, Element::Str) => Keep::Str,
            (Cardinality::One, Element::Message(TIME)) => Keep::Time,
            (Cardinality::Map(Element::Str), Element::Str) => Keep::StrMap,
            (Cardinality::Map(Element::Str), _) => Keep::OtherMap,
            (Cardinality::One, Element::Bool) if self.is_pointer => Keep::BoolPointer,
            (Cardinality::One, Element::Bool) => Keep::Bool,
            (
                Cardinality::One,
                Element::Int(Int { bits: 32.., encoding: IntEncoding::Varint, .. }),
            ) => {
                if self.is_pointer {
                    Keep::IntPointer
                } else {
                    Keep::Int
                }
            }
            (Cardinality::One, Element::Message(FIRST_MESSAGE..)) => Keep::Struct,
            (Cardinality::List, Element::Str) => Keep::Strs,
            (Cardinality::List, Element::Message(FIRST_MESSAGE..)) => Keep::Structs,
            _ => Keep::Other,
        };
        Some(Op { code, keep, field: index as u16, child })
    }
}

/// What a message on the wire stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Struct(MessageId),
    Time,
    MicroTime,
    Quantity,
    /// A list as a map's value, which Kubernetes wraps as field 1.
    WrappedList,
}

/// What the scanner reads for every struct comes first, to share a few cache lines.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Table {
    pub(crate) meaning: Meaning,
    /// The slots needed to hold the recorded fields.
    pub(crate) recorded_len: usize,
    pub(crate) presence_map: PresenceMap,
    /// By tag.
    pub(crate) ops: Box<[Op]>,
    pub(crate) marking: Marking,
    /// The ops for tags of one byte again, where no bounds need checking.
    near: [Op; 0x80],
    /// By field index. A field that protobuf skips has number 0.
    pub(crate) fields: Box<[WireField]>,
    /// It has fields but no field numbers, so nothing could be checked.
    pub(crate) unnumbered: bool,
}

impl Table {
    fn new(fields: Vec<WireField>, meaning: Meaning) -> Self {
        let dense = |field: &WireField| (1..DENSE_NUMBERS).contains(&field.number);
        let last = fields.iter().filter(|f| dense(f)).map(|f| f.number).max().unwrap_or(0);
        let mut ops = vec![Op::default(); (last as usize + 1) * 8];
        for (index, field) in fields.iter().enumerate().filter(|(_, field)| dense(field)) {
            for wire_type in [field.element.wire_type(), LEN] {
                let tag = (field.number as usize) << 3 | usize::from(wire_type);
                ops[tag] = field.op(index, wire_type).unwrap_or_default();
            }
        }
        Self {
            near: std::array::from_fn(|tag| ops.get(tag).copied().unwrap_or_default()),
            presence_map: PresenceMap::default(),
            marking: Marking::default(),
            ops: ops.into(),
            recorded_len: fields
                .iter()
                .rposition(|field| field.recorded)
                .map_or(0, |last| last + 1),
            fields: fields.into(),
            meaning,
            unnumbered: false,
        }
    }

    pub(crate) fn index_of(id: MessageId) -> u32 {
        FIRST_MESSAGE + id.0
    }

    /// Reads a tag and looks it up, if it is short and in the dense table.
    #[inline(always)]
    pub(crate) fn op(&self, wire: &mut Wire<'_>) -> Option<&Op> {
        self.ops.get(wire.short_varint()?)
    }

    /// The same, and the varint after the tag.
    #[inline(always)]
    pub(crate) fn header<'a>(&self, mut wire: Wire<'a>) -> Option<(&Op, Header<'a>)> {
        if let Some((&pair, after)) = wire.0.split_first_chunk()
            && let word = u16::from_le_bytes(pair)
            && word & 0x8080 == 0
        {
            let header = Header { varint: (word >> 8).into(), after: Wire(after) };
            return Some((&self.near[usize::from(word & 0x7f)], header));
        }
        Some((self.op(&mut wire)?, Header { varint: wire.varint().ok()?, after: wire }))
    }
}

/// The tables of a schema: for the scalars that are messages, its own messages, and wrapped lists.
#[derive(Debug)]
pub(crate) struct Tables {
    tables: Box<[Table]>,
    /// For each of them, the node that skips all of it.
    pub(crate) nodes: Box<[Node]>,
}

impl Tables {
    pub(crate) fn new(schema: &Schema) -> Self {
        let timestamp = || {
            vec![
                WireField::one(1, Element::Int(Int::I64)),
                WireField::one(2, Element::Int(Int::I32)),
            ]
        };
        let first_extra = FIRST_MESSAGE + schema.messages.len() as u32;
        let mut builder = Builder { dialect: schema.dialect, first_extra, extra: Vec::new() };
        let mut tables = vec![
            Table::new(timestamp(), Meaning::Time),
            Table::new(timestamp(), Meaning::MicroTime),
            Table::new(vec![WireField::one(1, Element::QuantityText)], Meaning::Quantity),
        ];
        for (id, message) in (0..).zip(&schema.messages) {
            let fields = message.fields.iter().map(|field| builder.field(field)).collect();
            let mut table = Table::new(fields, Meaning::Struct(MessageId(id)));
            table.presence_map = schema.presence_maps[id as usize];
            table.marking = message.marking.clone();
            table.unnumbered =
                !table.fields.is_empty() && table.fields.iter().all(|f| f.number == 0);
            tables.push(table);
        }
        tables.extend(builder.extra);
        let nodes = tables.iter().map(|table| Node::new(&table.ops)).collect();
        Self { tables: tables.into(), nodes }
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> &Table {
        &self.tables[index as usize]
    }

    /// What is left of a message `depth` levels down after the fields that can be skipped.
    #[inline(always)]
    pub(crate) fn rest<'a>(&self, table: &Table, wire: Wire<'a>, depth: u32) -> Wire<'a> {
        let Some(index) = self.tables.element_offset(table) else { return wire };
        let node = &self.nodes[index];
        Wire(&wire.0[wire.0.len() - self.skip_plain(node, wire, levels(depth))..])
    }

    #[inline]
    pub(crate) fn message(&self, id: MessageId) -> &Table {
        self.get(Table::index_of(id))
    }
}

struct Builder {
    dialect: Dialect,
    first_extra: u32,
    extra: Vec<Table>,
}

impl Builder {
    fn field(&mut self, field: &Field) -> WireField {
        let (cardinality, element) = match &field.shape {
            Shape::List(item) => (Some(Cardinality::List), self.element(item)),
            Shape::Map(key, value) => {
                (self.element(key).map(Cardinality::Map), self.element(value))
            }
            shape => (Some(Cardinality::One), self.element(shape)),
        };
        match (cardinality, element) {
            (Some(cardinality), Some(element)) => {
                let (&Field { number, recorded, .. }, is_pointer) =
                    (field, matches!(field.shape, Shape::Pointer(_)));
                WireField { number, element, cardinality, recorded, is_pointer }
            }
            _ => WireField { recorded: false, ..WireField::one(0, Element::Bool) },
        }
    }

    fn element(&mut self, shape: &Shape) -> Option<Element> {
        Some(match shape {
            Shape::Bool => Element::Bool,
            Shape::Int(int) => Element::Int(*int),
            Shape::Enum(_) => Element::Int(Int::I32),
            Shape::Float32 => Element::Float32,
            Shape::Float64 => Element::Float64,
            Shape::String if self.dialect == Dialect::Proto => Element::Utf8,
            Shape::String => Element::Str,
            Shape::Bytes => Element::Bytes,
            Shape::Time => Element::Message(TIME),
            Shape::MicroTime => Element::Message(MICRO_TIME),
            Shape::Quantity => Element::Message(QUANTITY),
            Shape::Message(id) => Element::Message(Table::index_of(*id)),
            Shape::Pointer(inner) => self.element(inner)?,
            Shape::List(item) => {
                let items = WireField::one(1, self.element(item)?);
                let items = WireField { cardinality: Cardinality::List, ..items };
                self.extra.push(Table::new(vec![items], Meaning::WrappedList));
                Element::Message(self.first_extra + self.extra.len() as u32 - 1)
            }
            Shape::Any | Shape::Map(..) => return None,
        })
    }
}
