mod built_in;
mod files;
mod flood;
mod google;
mod people;
mod strangers;
mod traps;

use std::sync::LazyLock;

use super::*;

const WINDOWS: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36";
const ANDROID: &str = "Mozilla/5.0 (Linux; Android 15; Pixel 9 Build/AP3A.240617.008; wv) AppleWebKit/537.36 (KHTML, like Gecko) Version/4.0 Chrome/141.0.7390.122 Mobile Safari/537.36";
const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148";

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::load(&[]).unwrap());

/// `WINDOWS`, `ANDROID` and `IPHONE` in a user agent stand for those browsers.
fn name_in(catalog: &Catalog, user_agent: &str) -> String {
    let text = user_agent.replace("WINDOWS", WINDOWS).replace("ANDROID", ANDROID);
    let identity = catalog.namer().identify(text.replace("IPHONE", IPHONE).as_bytes());
    catalog.get(identity.crawler).name.clone()
}

/// Each line of `table` is `user agent => name`. All the wrong ones are reported together.
#[track_caller]
fn assert_names(catalog: &Catalog, table: &str) {
    let cases = table.lines().map(str::trim).filter(|line| !line.is_empty());
    let wrong = cases.filter_map(|line| {
        let (user_agent, expected) = line.rsplit_once(" => ").unwrap();
        let name = name_in(catalog, user_agent);
        (name != expected).then(|| format!("{line}, but got {name}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[track_caller]
fn assert_people(user_agents: &str) {
    let lines = user_agents.lines().filter(|line| !line.trim().is_empty());
    assert_names(&CATALOG, &lines.map(|line| format!("{line} => (none)\n")).collect::<String>());
}

#[test]
fn neither_encoding_nor_a_links_stray_dots_enter_a_name() {
    let table = "
        Mozilla/5.0%20(compatible;%20Googlebot/2.1) => Googlebot
        ANDROID (+http://www...acme.example/bot.html) => acme.example";
    assert_names(&CATALOG, table);
}

#[test]
fn mutated_user_agents_get_a_printable_name_whatever_came_before() {
    let seeds = [
        ANDROID,
        "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
        "Acme Link Checker v2.1 (like bingbot; ops@acme.example) python-requests/2.32",
        "Mozilla/4.0 (compatible; MSIE 7.0; 360Spider; www.acme.example) Bücherbot_1.0",
    ];
    let catalog = Catalog::load(&[]).unwrap();
    let mut namer = catalog.namer();
    crate::mutation::run(&seeds, |text| {
        let identity = namer.identify(text);
        // Past the limit on strangers, a name earns its place by coming again.
        assert!(identity == namer.identify(text) || identity.crawler == CrawlerId::OTHER);
        let name = &catalog.get(identity.crawler).name;
        if catalog.is_stranger(identity.crawler) {
            assert!(name.len() <= 64 && name.starts_with(char::is_alphanumeric), "{name}");
            assert!(name.chars().all(|it| it.is_alphanumeric() || " -_.!'".contains(it)), "{name}");
        }
    });
}
