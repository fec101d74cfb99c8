//! Finds the type that `--type` means.

use dv_compiler::ir::Pack;
use dv_engine::TypeMeta;

use crate::error::Error;

/// `Depot` of `pkg.v1.Depot`.
pub(super) fn short(full_name: &str) -> &str {
    full_name.rsplit('.').next().unwrap_or(full_name)
}

/// The type's kind if it has one, or else its full name alone.
pub(super) fn resolve<'a>(pack: &'a Pack, name: &str) -> Result<TypeMeta<'a>, Error> {
    let ty = pack.find_type(name).or_else(|unclear| {
        // Of the many versions of `Deployment`, one is served.
        let served: Vec<_> =
            pack.kinds.iter().filter(|kind| kind.kind == name && !kind.removed).collect();
        match served[..] {
            [only] => Ok(only.ty.as_str()),
            _ => Err(Error::Usage(format!("--type: {unclear}"))),
        }
    })?;
    let kind = pack.kinds.iter().find(|kind| kind.ty == ty);
    let (api_version, kind) = kind.map_or(("", ty), |kind| (&kind.api_version, &kind.kind));
    Ok(TypeMeta { api_version: api_version.into(), kind: kind.into() })
}
