//! Finds what a misspelt name was meant to be.

/// The candidate that is most like `name`, if any is close enough to be worth suggesting.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (name, limit) = (name.to_lowercase(), (name.len() / 3).clamp(1, 4));
    let near = candidates.into_iter().filter(|other| other.len().abs_diff(name.len()) <= limit);
    let scored = near.map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other));
    scored.min().filter(|&(distance, _)| distance <= limit).map(|(_, other)| other)
}
