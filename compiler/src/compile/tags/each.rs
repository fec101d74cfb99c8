//! `eachVal` and `eachKey`, which apply a tag throughout a list or map, and `opaqueType`, which
//! keeps a type's own rules from applying there.

use dv_engine::lowering::walk;

use super::{Checks, Here, Problem, Scope, TagDef, Takes, require};
use crate::compile::lower::{Role, Semantics, TagCheck, Via};

pub(super) const EACH_VAL: TagDef = TagDef {
    name: "eachVal",
    takes: Takes::Tag,
    example: "+k8s:eachVal=+k8s:maxLength=63",
    doc: "Applies a tag to each item of a list or each value of a map. On update, those that are \
          unchanged are passed over, if the list's type says how to pair them.",
    descend: Some(|site, tag| {
        require(tag, site.ty, site.ty.is_collection(), "a list or a map")?;
        let scope = if site.ty.is_list() { Scope::ListValue } else { Scope::MapValue };
        Ok(site.child(scope, site.ty.element().unwrap_or(site.ty), "[(vals)]"))
    }),
    apply: |here| {
        let (ty, semantics) = (here.site.ty, Semantics::of(here));
        each(here, Via::Values, |check| {
            let semantics = semantics.clone();
            check
                .beneath("[*]", move |lowering, block| semantics.each_element(lowering, ty, block))
                .late()
        })
    },
    ..TagDef::BASE
};

pub(super) const EACH_KEY: TagDef = TagDef {
    name: "eachKey",
    example: "+k8s:eachKey=+k8s:format=k8s-label-key",
    doc: "Applies a tag to each key of a map. Errors are at the map's own path. On update, keys that \
          were there before are passed over.",
    descend: Some(|site, tag| {
        require(tag, site.ty, site.ty.key().is_some(), "a map")?;
        Ok(site.child(Scope::MapKey, site.ty.key().unwrap_or(site.ty), "[(keys)]"))
    }),
    apply: |here| {
        each(here, Via::Keys, |check| check.beneath("", |_, block| walk::each_key(block)))
    },
    ..EACH_VAL
};

pub(super) const OPAQUE_TYPE: TagDef = TagDef {
    name: "opaqueType",
    example: "+k8s:opaqueType",
    doc: "On a field, or under `eachVal` or `eachKey`: the rules of the value's type do not run. On a \
          type: the rules of its fields do not run. Other tags in the same comment still do.",
    apply: |here| {
        let ty = here.site.ty;
        if here.site.scope == Scope::Field
            && ty.named.is_none()
            && ty.element().is_some_and(|e| e.named.is_some())
        {
            let problem =
                Problem::from("`+k8s:opaqueType` does not reach the elements of a list or map");
            here.warn(problem.help("write `+k8s:eachVal=+k8s:opaqueType`"));
        }
        Ok(vec![TagCheck::inert(Role::Opaque(Via::Itself))])
    },
    ..TagDef::BASE
};

fn each<'p>(
    here: Here<'_, 'p>,
    via: Via,
    wrap: impl Fn(TagCheck<'p>) -> TagCheck<'p>,
) -> Checks<'p> {
    let checks = here.payload_checks().into_iter().map(|check| match check.role {
        _ if check.on_parent => Err(Problem::from("this tag cannot apply to every item")
            .help("pick the items with `+k8s:item(key: value)=`")),
        Role::Opaque(Via::Itself) => Ok(TagCheck { role: Role::Opaque(via), ..check }),
        Role::Opaque(_) => {
            Err(Problem::from("`+k8s:opaqueType` reaches only one level down").help("remove it"))
        }
        _ => Ok(wrap(check)),
    });
    checks.collect()
}
