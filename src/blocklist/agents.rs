//! Rules by user agent: a crawler's name where that is safe, and otherwise the whole string.

use std::collections::{BTreeMap, BTreeSet};

use super::effect::Effect;
use super::pattern::{Names, Pattern};
use super::survey::{Line, Survey};
use super::{Basis, Blocklist, Rules};
use crate::crawler::{Catalog, CrawlerId};

/// A server tries every rule on every request, and a client can make up strings without end.
const MAX_WHOLE_AGENTS: usize = 1000;
/// A name like `008` turns up in phones' build numbers.
const FEWEST_LETTERS: usize = 3;

pub fn block(survey: &Survey, catalog: &Catalog) -> Blocklist {
    let by_crawler = survey.basis == Basis::Crawler;
    let names = if by_crawler { crawler_names(survey, catalog) } else { Vec::new() };
    let finder = Names::new(&names);
    let has_name = |line: &Line| finder.found_in(&line.subject).next().is_some();

    let mut wholes = BTreeMap::new();
    let mut warnings = Vec::new();
    let is_wanted = |line: &Line| !(by_crawler && line.crawler == CrawlerId::NONE);
    for line in survey.selected.iter().filter(|line| is_wanted(line) && !has_name(line)) {
        let key = line.subject.to_ascii_lowercase();
        if wholes.len() == MAX_WHOLE_AGENTS && !wholes.contains_key(&key) {
            warnings.push(format!(
                "only the {MAX_WHOLE_AGENTS} busiest user agents have a rule of their own. Narrow \
                 the selection, or use --by ip"
            ));
            break;
        }
        if let Some(pattern) = Pattern::whole(&line.subject) {
            wholes.entry(key).or_insert(pattern);
        }
    }

    let effect = Effect::measure(survey, |line| {
        has_name(line) || wholes.contains_key(&line.subject.to_ascii_lowercase())
    });
    let names = names.iter().map(|&name| Pattern::Name(name.to_owned()));
    Blocklist {
        rules: Rules::Agents(names.chain(wholes.into_values()).collect()),
        effect,
        warnings,
    }
}

/// What the catalog knows the selected crawlers by. A stranger chooses its own name, and might
/// choose a word of people's browsers to have them shut out, so such a name is not used.
fn crawler_names<'a>(survey: &Survey, catalog: &'a Catalog) -> Vec<&'a str> {
    let crawlers: BTreeSet<_> = survey.selected.iter().map(|line| line.crawler).collect();
    let (strangers, known): (Vec<_>, Vec<_>) =
        crawlers.into_iter().partition(|&crawler| catalog.is_stranger(crawler));
    let strangers: Vec<_> = strangers.iter().map(|&id| catalog.get(id).name.as_str()).collect();

    let finder = Names::new(&strangers);
    let mut names: BTreeSet<_> = strangers.iter().copied().collect();
    for line in survey.all.iter().filter(|line| !catalog.is_stranger(line.crawler)) {
        finder.found_in(&line.subject).for_each(|name| _ = names.remove(name));
    }
    names.extend(known.iter().flat_map(|&id| catalog.sure_signs(id)).map(String::as_str));
    let letters = |name: &str| name.bytes().filter(u8::is_ascii_alphabetic).count();
    names.into_iter().filter(|name| letters(name) >= FEWEST_LETTERS).collect()
}
