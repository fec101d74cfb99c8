//! Finds each `subfield` whose struct can be unset, with no tag to say what happens then.

use super::finding::{Findings, Lint};
use super::{Chain, is_presence, name};
use crate::Diagnostic;
use crate::pack::ir::Pack;
use crate::pack::resolve::{Named, Ty};
use crate::pack::syntax::Tag;

pub(super) fn check(pack: &Pack, owner: Named<'_>, findings: &mut Findings<'_>) {
    let own_type = Ty::named(pack, owner);
    let fields = owner.def.fields.iter().filter(|field| field.oneof.is_empty());
    let tagged = fields.map(|field| (&field.tags, own_type.resolve(&field.ty)));
    for (lines, ty) in tagged.chain([(&owner.def.tags, own_type)]) {
        let chains = Chain::all(owner.def, lines);
        for finding in chains.iter().filter_map(|chain| unguarded(chain, &chains, ty)) {
            findings.add(Lint::NilSubfield, lines, finding);
        }
    }
}

/// The first `subfield` of `chain` that can meet nil, where `chains` are on a value of type `ty`.
fn unguarded(chain: &Chain<'_>, chains: &[Chain<'_>], mut ty: Ty<'_>) -> Option<Diagnostic> {
    let mut can_be_nil = ty.pointer;
    for (depth, tag) in chain.tags.iter().enumerate() {
        match name(tag) {
            "subfield" if can_be_nil && !has_presence(chains, &chain.tags[..depth]) => {
                let message = format!("`+{}` is on a {ty} that can be unset", tag.name);
                let help = "say whether it may be, with `+k8s:required` or `+k8s:optional`";
                return Some(chain.warning(tag, message).help(help));
            }
            "subfield" => {
                let member = ty.field(tag.arg("")?)?.member;
                // A `subfield` takes on the gates of its field, unless the struct is opaque.
                let borrows = super::find(chains, &[], &["opaqueType"]).is_none();
                let own = Chain::all(member.owner.def, &member.def.tags);
                ty = ty.resolve(&member.def.ty);
                can_be_nil = ty.pointer && !(borrows && has_presence(&own, &[]));
            }
            // Nil elements are passed over.
            "eachVal" | "item" => (ty, can_be_nil) = (ty.element()?, false),
            _ => {}
        }
    }
    None
}

/// Whether a presence tag applies to the value that `wrappers` lead to, whenever they apply.
fn has_presence(chains: &[Chain<'_>], wrappers: &[Tag]) -> bool {
    fn steps(wrappers: &[Tag]) -> Vec<(&str, Option<&str>)> {
        let steps = wrappers.iter().filter(|tag| !matches!(name(tag), "alpha" | "beta"));
        steps.map(|tag| (name(tag), tag.arg(""))).collect()
    }
    let conditional = steps(wrappers);
    let mut always = conditional.clone();
    always.retain(|(name, _)| !name.starts_with("if"));
    chains.iter().filter(|chain| is_presence(chain.innermost())).any(|chain| {
        let its = steps(&chain.tags[..chain.tags.len() - 1]);
        its == always || its == conditional
    })
}
