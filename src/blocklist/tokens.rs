//! Rules for robots.txt, which ask rather than refuse.

use std::collections::BTreeSet;

use super::effect::Effect;
use super::survey::Survey;
use super::{Blocklist, Rules};
use crate::crawler::{Catalog, Crawler, CrawlerId, Obedience};
use crate::robots::blocking_token;
use crate::verify::{Verdict, some_of};

pub fn block<'a>(survey: &Survey, catalog: &'a Catalog) -> Blocklist {
    let ids: BTreeSet<_> = survey.selected.iter().map(|line| line.crawler).collect();
    let mut crawlers: Vec<_> = ids.iter().map(|&id| catalog.get(id)).collect();
    crawlers.sort_by_key(|crawler| &crawler.name);
    let documented: BTreeSet<_> =
        catalog.entries().flat_map(|(_, it)| &it.robots.tokens).map(|it| first_word(it)).collect();
    // A stranger that calls itself `Yandex` or `Googlebot Lite` must not get those turned away.
    let token = |crawler: &'a Crawler| {
        let is_own = |token: &&str| {
            catalog.find(&crawler.name).is_some() || !documented.contains(&first_word(token))
        };
        blocking_token(crawler).filter(is_own)
    };
    let tokens: BTreeSet<_> = crawlers.iter().copied().filter_map(token).collect();

    let (reached, unreached): (Vec<&Crawler>, Vec<_>) =
        crawlers.iter().partition(|crawler| token(crawler).is_some());
    let doubtful = reached.into_iter().filter(|it| it.robots.obedience != Obedience::Obeys);
    let warnings = [
        (unreached, "no line of robots.txt stops"),
        (doubtful.collect(), "there is no promise to obey robots.txt from"),
    ];
    let warnings = warnings.iter().filter(|(crawlers, _)| !crawlers.is_empty());
    let warnings = warnings.map(|(crawlers, trouble)| {
        let names: Vec<_> = crawlers.iter().map(|crawler| crawler.name.clone()).collect();
        format!("{trouble} {}. --as nginx or apache refuses them", some_of(&names))
    });

    // A crawler with no group of its own falls back on its other tokens, as Applebot on Googlebot.
    let is_addressed = |id: CrawlerId| {
        let crawler = catalog.get(id);
        let fallbacks = crawler.robots.tokens.iter().map(String::as_str);
        token(crawler).is_some_and(|own| fallbacks.chain([own]).any(|it| tokens.contains(it)))
    };
    let effect = Effect::measure(survey, |line| {
        line.verdict != Verdict::Spoofed && is_addressed(line.crawler)
    });
    let rules = Rules::Tokens(tokens.iter().map(|&token| token.to_owned()).collect());
    Blocklist { rules, effect, warnings: warnings.collect() }
}

/// All that some crawlers read of a `User-agent` line, in lower case.
fn first_word(token: &str) -> String {
    let is_kept = |character: &char| character.is_ascii_alphabetic() || "-_".contains(*character);
    token.to_ascii_lowercase().chars().take_while(is_kept).collect()
}
