//! The feature gates that govern validation itself, and the check that the others are real.

use dv_compiler::ir::{Language, Pack};
use dv_compiler::{Gates, Rules};
use dv_engine::Lifecycle;

use crate::error::Error;

/// Gates that the API server refuses to change: name, value, and the release that locked it.
const LOCKED: [(&str, bool, &str); 2] =
    [("DeclarativeValidation", true, "1.36"), ("DeclarativeValidationTakeover", false, "1.37")];

/// The least mature rules that a server with these gates enforces.
pub(super) fn enforced(given: &[(String, bool)], language: Language) -> Lifecycle {
    let mut gates = Gates::default();
    for (name, value) in given {
        gates.set(name, *value);
    }
    gates.least_mature_enforced(language)
}

/// A misspelt gate would silently leave the real one at its default.
pub(super) fn verify(
    given: &[(String, bool)],
    rules: &Rules,
    baseline: Option<&Rules>,
) -> Result<(), Error> {
    let release = rules.pack().release.as_deref().unwrap_or_default();
    for (name, value) in given {
        if LOCKED
            .iter()
            .any(|&(gate, locked, since)| gate == name && locked != *value && release >= since)
        {
            return Err(Error::Usage(format!(
                "feature gate {name} is locked to {} in {release}",
                !value
            )));
        }
        if ![rules].into_iter().chain(baseline).any(|rules| mentions(rules.pack(), name)) {
            return Err(Error::Usage(format!(
                "{name} is no feature gate of this release, and no rule names it"
            )));
        }
    }
    Ok(())
}

fn mentions(pack: &Pack, option: &str) -> bool {
    let mut tags = pack.types.values().flat_map(|def| {
        let on_fields = def.fields.iter().flat_map(|field| &field.tags);
        def.tags
            .iter()
            .chain(on_fields)
            .chain(def.constants.iter().flat_map(|constant| &constant.tags))
    });
    pack.options.contains_key(option)
        || tags.any(|tag| tag.text.split(['(', ')', '"', '`']).any(|word| word == option))
}
