//! Finds the type that `--type` means.

use dv_compiler::ir::Pack;
use dv_engine::TypeMeta;

use crate::error::Error;

const CANDIDATES_LISTED: usize = 6;

/// `Depot` of `pkg.v1.Depot`.
pub(super) fn short(full_name: &str) -> &str {
    full_name.rsplit('.').next().unwrap_or(full_name)
}

/// The type whose full name ends in `name`: its kind if it has one, or else that full name alone.
///
/// The user's own types come before Kubernetes', and of those the served kinds come first.
pub(super) fn resolve<'a>(pack: &'a Pack, name: &str) -> Result<TypeMeta<'a>, Error> {
    let kind_of = |ty: &str| pack.kinds.iter().find(|kind| kind.ty == ty);
    let rank = |ty: &&str| {
        (
            *ty != name,
            ty.starts_with("k8s.io/"),
            ty.starts_with("k8s.io/") && kind_of(ty).is_none_or(|kind| kind.removed),
        )
    };
    let ends_in_name = |ty: &&str| {
        ty.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with(['.', '/']))
    };
    let mut candidates: Vec<&str> =
        pack.types.keys().map(String::as_str).filter(ends_in_name).collect();
    let best = candidates.iter().map(rank).min();
    candidates.retain(|ty| Some(rank(ty)) == best);
    match candidates[..] {
        [] => Err(Error::Usage(format!("--type: the rules define no type {name}"))),
        [ty] => {
            let (api_version, kind) =
                kind_of(ty).map_or(("", ty), |kind| (&kind.api_version, &kind.kind));
            Ok(TypeMeta { api_version: api_version.into(), kind: kind.into() })
        }
        _ => {
            candidates.truncate(CANDIDATES_LISTED);
            Err(Error::Usage(format!("--type: {name} may mean {}", candidates.join(" or "))))
        }
    }
}
