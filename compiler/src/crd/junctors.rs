//! `anyOf`, `oneOf`, `allOf` and `not`. Nothing within them is ratcheted.
//!
//! Each alternative is first only tried. If none holds, upstream also reports the errors of the one
//! on which most of its validators ran, so alternatives keep the same score as its `MatchCount`.

use std::sync::Arc;

use dv_engine::lowering::{At, BlockId, Cx, Flow, RuleId, Step, Trial, step};
use dv_engine::{BadValue, Fault, Value, quote};

use super::formats;
use super::keywords::{self, Mode, Typing, name};
use super::lowering::Lowering;
use super::schema::Node;

/// The step that scores a value as upstream's validators for `node` itself do.
pub(super) fn score(node: &Node, minor: u32) -> Step {
    let typing = Typing::of(node, minor);
    let has_format = formats::find(formats::effective(node, minor)).is_some();
    step(move |cx, at| {
        let admitted = typing.as_ref().map(|typing| typing.mismatch(at.new).is_none());
        let for_any = 4 + admitted.map_or(0, |admitted| 1 + usize::from(admitted));
        cx.score(match at.new {
            Value::Null => usize::from(admitted != Some(false)),
            Value::Str(_) => for_any + 1 + usize::from(has_format),
            Value::Int(_) | Value::Float(_) | Value::List(_) => for_any + 2,
            Value::Map(_) => for_any + 1,
            _ => for_any,
        });
        Flow::Continue
    })
}

pub(super) fn lower(lowering: &mut Lowering, node: &Node, mode: Mode) -> Vec<Step> {
    type JunctorCheck = for<'a> fn(&Junctor, &mut Cx<'a>, &At<'_, 'a>);
    let junctors: [(_, &[Arc<Node>], _, JunctorCheck); 4] = [
        ("anyOf", &node.any_of, Mode::Scored, Junctor::any_of),
        ("oneOf", &node.one_of, Mode::Scored, Junctor::one_of),
        ("allOf", &node.all_of, mode, Junctor::all_of),
        ("not", node.not.as_slice(), Mode::Plain, Junctor::not),
    ];
    let used = junctors.into_iter().filter(|(_, alternatives, ..)| !alternatives.is_empty());
    let lowered = used.map(|(keyword, alternatives, mode, check)| {
        let lower = |node| {
            let block = keywords::lower(lowering, node, mode);
            block.unwrap_or_else(|| lowering.graph.reserve())
        };
        let alternatives = alternatives.iter().map(lower).collect();
        let junctor =
            Junctor { alternatives, rule: lowering.rule(keyword), path: lowering.root_path };
        step(move |cx, at| {
            if !matches!(at.new, Value::Null) {
                check(&junctor, cx, at);
            }
            Flow::Continue
        })
    });
    lowered.collect()
}

struct Junctor {
    alternatives: Vec<BlockId>,
    rule: RuleId,
    path: &'static str,
}

/// The failed alternative with the highest score, and the first among equals.
#[derive(Default)]
struct Closest(Option<(BlockId, usize)>);

impl Closest {
    fn consider(&mut self, block: BlockId, trial: Trial) {
        if self.0.is_none_or(|(_, score)| trial.score > score) {
            self.0 = Some((block, trial.score));
        }
    }

    /// Within another trial only its score matters. Running it again would take exponential time.
    fn report<'a>(self, cx: &mut Cx<'a>, at: &At<'_, 'a>) {
        if let Some((block, score)) = self.0
            && !cx.score(score)
        {
            cx.run(block, at);
        }
    }
}

impl Junctor {
    fn any_of<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) {
        let mut closest = Closest::default();
        for &block in &self.alternatives {
            let trial = cx.attempt(block, at);
            if !trial.failed {
                cx.score(trial.score);
                return;
            }
            closest.consider(block, trial);
        }
        self.report(cx, at, format_args!("validate at least one schema (anyOf)"));
        closest.report(cx, at);
    }

    fn one_of<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) {
        let (mut closest, mut valid, mut score) = (Closest::default(), 0, 0);
        for &block in &self.alternatives {
            match cx.attempt(block, at) {
                trial if trial.failed => closest.consider(block, trial),
                trial => (valid, score) = (valid + 1, trial.score),
            }
        }
        let lead = "validate one and only one schema (oneOf). Found";
        match valid {
            0 => {
                self.report(cx, at, format_args!("{lead} none valid"));
                closest.report(cx, at);
            }
            1 => _ = cx.score(score),
            _ => self.report(cx, at, format_args!("{lead} {valid} valid alternatives")),
        }
    }

    fn all_of<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) {
        let mut failed = 0;
        for &block in &self.alternatives {
            let trial = cx.attempt(block, at);
            failed += usize::from(trial.failed);
            if !cx.score(trial.score) && trial.failed {
                cx.run(block, at);
            }
        }
        if failed > 0 {
            let none = if failed == self.alternatives.len() { ". None validated" } else { "" };
            self.report(cx, at, format_args!("validate all the schemas (allOf){none}"));
        }
    }

    fn not<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) {
        if !cx.attempt(self.alternatives[0], at).failed {
            self.report(cx, at, format_args!("not validate the schema (not)"));
        }
    }

    /// Upstream gives these errors no path, and names the value in the detail.
    fn report<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>, must: std::fmt::Arguments<'_>) {
        cx.report_elsewhere(self.rule, |_| {
            let detail = format!("{} must {must}", quote(name(at).as_bytes()));
            (self.path.into(), Fault::invalid(BadValue::Plain("\"\"".into()), detail))
        });
    }
}
