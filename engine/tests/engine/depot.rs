//! A small type with a rule of each sort that a proof knows, and an encoder for it.
//!
//! ```text
//! message Depot { string name = 1; int64 bays = 2; repeated Dock docks = 3; Dock main = 4; }
//! message Dock  { string id = 1; string note = 2; }
//! ```

use dv_engine::Schema;
use dv_engine::lowering::walk::{self, Label};
use dv_engine::lowering::{
    BlockId, Constraint, FailsOnlyIf, Flow, GraphBuilder, Identity, Index, Rule, Segment, Step,
    require, step,
};
use dv_engine::schema::{Dialect, Field, Int, Message, MessageId, Shape};
use dv_engine::{Fault, Input, Operation, Program, Scratch, Verdict, ViolationKind};

const DOCK: Shape = Shape::Message(MessageId(1));

/// A name is required, has at most 4 characters and is not `root`. There are at most 9 bays.
/// A dock's id has at most 2 bytes, and no two in the list have the same.
pub(crate) fn program(operation: Operation) -> Program {
    let message = |name: &str, fields| Message { name: name.into(), fields, ..Message::default() };
    let mut depot = message(
        "Depot",
        vec![
            Field::new("name", 1, Shape::String),
            Field::new("bays", 2, Shape::Int(Int::I64)),
            Field::new("docks", 3, Shape::List(Box::new(DOCK))),
            Field::new("main", 4, Shape::Pointer(Box::new(DOCK))),
        ],
    );
    let mut dock = message(
        "Dock",
        vec![Field::new("id", 1, Shape::String), Field::new("note", 2, Shape::String)],
    );
    let graph = &mut GraphBuilder::default();

    let short_id = demand(graph, "long", false, Constraint::bytes(0..=2));
    let id = field(&mut dock, 0, graph.single(short_id), None);
    let dock_rules = graph.single(walk::each_field([id].into()));

    let short_name = demand(graph, "long", true, Constraint::characters(0..=4));
    let not_root =
        demand(graph, "reserved", false, Constraint::text(|it| !it.starts_with(b"root")));
    let name = graph.block(vec![short_name], vec![not_root]).unwrap();
    let rule = graph.rule(Rule::default());
    let missing = graph.single(step(move |cx, at| cx.report(rule, at, |_| fault("missing"))));
    let few_bays = demand(graph, "many", false, Constraint::ints(0..=9));
    let by_id = Identity::Keys([[dock.record(0)].into_iter().collect()].into());
    let docks = vec![distinct(graph, by_id.clone()), walk::each_item(Some(by_id), dock_rules)];
    let fields = [
        field(&mut depot, 0, name, Some(missing)),
        field(&mut depot, 1, graph.single(few_bays), None),
        field(&mut depot, 2, graph.block(Vec::new(), docks).unwrap(), None),
        field(&mut depot, 3, dock_rules, None),
    ];
    let root = graph.single(walk::each_field(fields.into()));
    let (schema, graph) =
        (Schema::new(vec![depot, dock], Dialect::Kubernetes), std::mem::take(graph).finish());
    Program::new(schema, Shape::Message(MessageId(0)), graph, vec![root], operation)
}

fn fault(detail: &str) -> Fault {
    Fault::new(ViolationKind::Forbidden, detail)
}

fn demand(graph: &mut GraphBuilder, detail: &'static str, gate: bool, what: Constraint) -> Step {
    let rule = graph.rule(Rule { gate, ..Rule::default() });
    require(what, move |cx, at| cx.report(rule, at, |_| fault(detail)))
}

fn distinct(graph: &mut GraphBuilder, identity: Identity) -> Step {
    let (rule, cause) = (graph.rule(Rule::default()), FailsOnlyIf::ItemRepeats(identity.clone()));
    let step = step(move |cx, at| {
        for index in Index::duplicates(cx.reader, &identity, at.new.items()) {
            cx.report(rule, &at.below(Segment::Index(index)), |_| fault("repeated"));
        }
        Flow::Continue
    });
    step.fails_only_if(cause)
}

fn field(of: &mut Message, index: usize, set: BlockId, when_unset: Option<BlockId>) -> walk::Field {
    walk::Field {
        slot: of.record(index),
        presence: of.presence_of(index),
        label: Label::Name(of.fields[index].name[..].into()),
        when_set: Some(set),
        when_unset,
        is_transparent: false,
    }
}

/// A length-delimited field of fewer than 128 bytes.
pub(crate) fn delimited(number: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let payload = payload.as_ref();
    [&[number << 3 | 2, u8::try_from(payload.len()).unwrap()], payload].concat()
}

/// Each violation as its path and its detail.
pub(crate) fn lines(verdict: &Verdict<'_>) -> Vec<String> {
    verdict.violations.iter().map(|it| format!("{}: {}", it.field, it.detail)).collect()
}

pub(crate) fn on_create(new: Input<'_>) -> Vec<String> {
    lines(&program(Operation::Create).validate(&mut Scratch::default(), new, None).unwrap())
}
