//! Looks up the names that users type, and suggests one when they miss.

use anyhow::{Result, bail};

/// The thing called `name`, in any case. `kind` says what was looked for.
pub fn find<'a, T>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = (&'a str, T)>,
) -> Result<T> {
    let plain = |name: &str| name.trim().to_lowercase().replace(['-', ' '], "_");
    let (wanted, mut names) = (plain(name), Vec::new());
    for (candidate, thing) in known {
        if plain(candidate) == wanted {
            return Ok(thing);
        }
        names.push(candidate);
    }
    let likeness = |candidate: &&&str| (strsim::jaro_winkler(&wanted, candidate) * 1000.0) as u32;
    let nearest = names.iter().max_by_key(likeness).filter(|nearest| likeness(nearest) >= 800);
    let hint = nearest.map(|nearest| format!(" Did you mean '{nearest}'?")).unwrap_or_default();
    bail!("there is no {kind} '{name}'.{hint}\nChoose from: {}", names.join(", "))
}
