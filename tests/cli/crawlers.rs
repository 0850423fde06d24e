use crate::support::{Scratch, line};

fn names(scratch: &Scratch, options: &str) -> Vec<String> {
    let rows = scratch.run(&format!("crawlers {options}")).exits(0).rows();
    rows.iter().map(|row| row["crawler"].clone()).collect()
}

#[test]
fn the_whole_catalog_is_listed_by_name() {
    let names = names(&Scratch::new(), "");
    assert!(names.len() > 1000);
    assert!(names.is_sorted_by_key(|name| name.to_lowercase()));
}

#[test]
fn a_row_holds_what_the_operator_documents() {
    assert_eq!(
        Scratch::new().run("crawlers --where crawler=ccbot").clean().replace('\r', ""),
        "crawler,operator,category,robots,verify,tokens,wildcard,crawl_delay,retired,match,docs\n\
         CCBot,Common Crawl,archive,obeys,\"lists, dns\",CCBot,follows,yes,no,CCBot,https://commoncrawl.org/ccbot\n"
    );
}

#[test]
fn conditions_combine() {
    let scratch = Scratch::new();
    let openai = |more: &str| names(&scratch, &format!("--where operator=openai {more}"));
    assert_eq!(openai("--where category=ai-training,ai-search"), ["GPTBot", "OAI-SearchBot"]);
    assert_eq!(openai("--where crawler~^oai --where robots!=obeys"), ["OAI-AdsBot"]);
    assert_eq!(openai("--where category=feed"), [""; 0]);
}

#[test]
fn a_slip_is_a_usage_error_with_a_suggestion() {
    let scratch = Scratch::new();
    for (condition, message) in [
        ("crawler=GoogelBot", "Did you mean 'Googlebot'?"),
        ("category=ai_training", "Did you mean 'ai-training'?"),
        ("operater=Google", "Did you mean 'operator'?"),
        ("verify=qqq", "--where 'verify~TEXT'"),
    ] {
        scratch.run(&format!("crawlers --where {condition}")).exits(2).says(message);
    }
}

#[test]
fn later_catalog_files_lie_over_earlier_ones_in_every_command() {
    let scratch = Scratch::new();
    scratch.write("one.ini", "[Acme Probe]\noperator = Acme\ncategory = seo\nmatch = acme-probe\n");
    scratch.write("two.ini", "[acme probe]\ncategory = monitor\n[curl]\noperator = Acme\n");
    scratch.write("a.log", line("192.0.2.1", "2026-03-02 14:00:00", "/", "curl/8 acme-probe"));
    let files = "--catalog one.ini --catalog two.ini";
    assert_eq!(names(&scratch, &format!("{files} --where operator=Acme")), ["Acme Probe", "curl"]);
    let rows = scratch.run(&format!("scan a.log {files}")).exits(0).rows();
    assert_eq!((&*rows[0]["crawler"], &*rows[0]["category"]), ("Acme Probe", "monitor"));
}

#[test]
fn a_flood_of_names_leaves_the_default_table_bounded_and_says_so() {
    let scratch = Scratch::new();
    let template = line("192.0.2.1", "2026-03-02 14:00:00", "/", "Acme#Bot/1.0");
    let log = (0..17_000).map(|number| template.replace('#', &number.to_string()));
    scratch.write("a.log", log.collect::<String>() + &template.replace("Acme#", "GPT"));
    let rows = scratch.run("scan a.log").exits(0).says("count as (other)").rows();
    let counts: Vec<_> = rows.iter().map(|row| (&*row["crawler"], &*row["requests"])).collect();
    assert_eq!(counts, [("(other)", "17000"), ("GPTBot", "1")]);
}
