//! Lowers named types: one block for each, which its users call by index.

use ahash::AHashMap;
use dv_engine::lowering::walk::{self, Field, Label};
use dv_engine::lowering::{BlockId, Flow, Step, call, step};

use super::{
    Analysis, Descent, Lowering, NIL_DEREFERENCE, Reporting, Steps, TagCheck, ValueRules, Via,
};
use crate::pack::resolve::{Member, Named, Ty};

/// Types nested deeper than this are lowered later, from a queue, so that the stack stays small.
const MAX_EAGER_DEPTH: usize = 48;

impl<'p> Lowering<'p> {
    /// The block that runs a family of rules on the root, if any can fail.
    pub(crate) fn family(&mut self, analysis: &Analysis<'p>) -> Option<BlockId> {
        let root = self.root.named?;
        let (blocks, queue) = Default::default();
        let mut types = Types { lowering: self, analysis, blocks, queue, depth: 0 };
        let block = types.block(root);
        // Lowering a type that one custom rule asks for can bind another that asks for more.
        for index in 0.. {
            while let Some((named, id)) = types.queue.pop() {
                types.define(named, id);
            }
            let Some(requested) = types.lowering.requested.get(index) else { break };
            let block = types.block(requested.named);
            types.lowering.requested[index].blocks.extend(block);
        }
        block
    }
}

struct Types<'l, 'p> {
    lowering: &'l mut Lowering<'p>,
    analysis: &'l Analysis<'p>,
    /// `None` for a type that turned out to have nothing to do.
    blocks: AHashMap<&'p str, Option<BlockId>>,
    queue: Vec<(Named<'p>, BlockId)>,
    depth: usize,
}

impl<'p> Types<'_, 'p> {
    fn block(&mut self, named: Named<'p>) -> Option<BlockId> {
        if let Some(&known) = self.blocks.get(named.name) {
            return known;
        }
        self.analysis.types.get(named.name)?;
        // Reserved first, so that a recursive type finds it.
        let id = self.lowering.graph.reserve();
        self.blocks.insert(named.name, Some(id));
        if self.depth == MAX_EAGER_DEPTH {
            self.queue.push((named, id));
        } else if !self.define(named, id) {
            self.blocks.insert(named.name, None);
            return None;
        }
        Some(id)
    }

    /// Fills a type's block, and tells whether it has any step.
    fn define(&mut self, named: Named<'p>, id: BlockId) -> bool {
        let rules = &self.analysis.types[named.name];
        let ty = Ty::named(self.lowering.root.pack, named);
        self.depth += 1;
        let mut after: Vec<_> =
            rules.own.descents.iter().filter_map(|d| self.iteration(ty, d)).collect();
        let fields: Box<_> =
            rules.fields.iter().filter_map(|(member, value)| self.field(*member, value)).collect();
        after.extend((!fields.is_empty()).then(|| walk::each_field(fields)));
        self.depth -= 1;
        let Steps { gates, rest } = self.lowering.steps(&rules.own.checks, after);
        let has_steps = !gates.is_empty() || !rest.is_empty();
        self.lowering.graph.define(id, gates, rest);
        has_steps
    }

    fn field(&mut self, member: Member<'p>, value: &ValueRules<'p>) -> Option<Field> {
        if self.lowering.skips(member) {
            return None;
        }
        let ty = self.lowering.root.resolve(&member.def.ty);
        let guarded = value.checks.iter().any(TagCheck::is_presence_gate);
        let mut own_block = None;
        let after = value.descents.iter().filter_map(|descent| match descent.via {
            Via::Itself if ty.pointer && ty.is_struct() && !guarded => {
                Some(self.maybe_nil(descent.into))
            }
            Via::Itself => {
                self.block(descent.into).inspect(|&block| own_block = Some(block)).map(call)
            }
            Via::Keys | Via::Values => self.iteration(ty, descent),
        });
        let after = after.collect();
        // The walk itself tests whether the field is set, so presence gates cost no call.
        let others = value.checks.iter().filter(|check| !check.is_presence_gate());
        let Steps { gates, rest } = self.lowering.steps(others, after);
        // Where the type's rules are all there is, the field runs their block directly.
        let direct = own_block.filter(|_| gates.is_empty() && rest.len() == 1);
        let when_set = direct.or_else(|| self.lowering.graph.block(gates, rest));
        let when_unset = if guarded {
            let gates = value.checks.iter().filter(|check| check.gate && check.cohort.is_empty());
            let Steps { gates, rest } = self.lowering.steps(gates, Vec::new());
            self.lowering.graph.block(gates, rest)
        } else {
            when_set.filter(|&block| !self.lowering.graph.passes_zero(block))
        };
        when_set.or(when_unset)?;
        let slot = self.lowering.shapes.record(member)?;
        let label = match (member.json(), ty.named) {
            ("", Some(named)) if named.split().0 != member.owner.split().0 => {
                Label::Unnamed(named.qualified().into())
            }
            ("", _) => Label::Unnamed(Ty { pointer: false, ..ty }.to_string().into()),
            (name, _) => Label::Name(name.into()),
        };
        let own =
            ty.named.and_then(|named| self.analysis.types.get(named.name)).map(|rules| &rules.own);
        let is_transparent =
            direct.is_some() && ty.is_struct() && own.is_some_and(|own| own.checks.is_empty());
        let presence = self.lowering.shapes.presence_of(member);
        Some(Field { slot, presence, label, when_set, when_unset, is_transparent })
    }

    /// Runs a struct's rules through a pointer that no tag guards. On nil, upstream runs the type's
    /// own checks, then panics at the first field that has any.
    fn maybe_nil(&mut self, named: Named<'p>) -> Step {
        let rules = &self.analysis.types[named.name];
        let rule = self.lowering.rule(&Reporting::unguarded_pointer(named));
        let panic =
            (!rules.fields.is_empty()).then(|| step(move |cx, _| cx.panic(rule, NIL_DEREFERENCE)));
        let Steps { gates, rest } =
            self.lowering.steps(&rules.own.checks, panic.into_iter().collect());
        let (on_nil, on_value) = (self.lowering.graph.block(gates, rest), self.block(named));
        step(move |cx, at| {
            let block = if at.new.is_nil() { on_nil } else { on_value };
            block.map_or(Flow::Continue, |block| cx.run(block, at))
        })
    }

    /// Runs a type's rules on each key or element of a `ty`.
    fn iteration(&mut self, ty: Ty<'p>, descent: &Descent<'p>) -> Option<Step> {
        let block = self.block(descent.into)?;
        Some(match descent.via {
            Via::Keys => walk::each_key(block),
            _ => descent.semantics.each_element(self.lowering, ty, block),
        })
    }
}

impl Reporting {
    fn unguarded_pointer(named: Named<'_>) -> Self {
        let text = format!("a pointer to {} needs +k8s:optional or +k8s:required", named.split().1);
        let (file, line) = (named.def.file.clone(), named.def.at.0);
        let source = dv_engine::RuleSource { check: "tag", text, file, line };
        Self { source: source.into(), ..Self::default() }
    }
}
