//! report.html in Chromium.

use std::process::Command;

use crate::support::*;

/// Opens the page in a frame of this width, runs `script` in it, and gives what that returns.
fn in_chromium(scratch: &Scratch, width: u32, script: &str) -> String {
    let probe =
        format!("<script>parent.postMessage(String((() => {{ {script} }})()), '*')</script>");
    scratch.write("probed.html", scratch.read("out/report.html") + &probe);
    // Chromium's own window cannot be as narrow as a phone.
    let frame = format!(
        "<script>onmessage = (event) => document.title = event.data</script><title></title>\
         <iframe src=probed.html width={width}></iframe>"
    );
    scratch.write("frame.html", frame);

    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    chromium.arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium refuses to start its sandbox as root.
    let user = Command::new("id").arg("-u").output().unwrap().stdout;
    chromium.args((user == b"0\n").then_some("--no-sandbox"));
    chromium.args(["--virtual-time-budget=5000", "--dump-dom"]);
    chromium.arg(format!("file://{}", scratch.path("frame.html").display()));
    let run = Run::from(chromium.output().expect("Chromium is missing")).exits(0);
    let title = run.stdout.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.unwrap_or_else(|| panic!("{run:#?}")).0.to_owned()
}

fn hostile_report() -> Scratch {
    let markup = r"</code></td></title></svg></script><img/src=x/onerror=window.owned=1><script>window.owned=1</script>\x22'\xE2\x80\xAE";
    let request = |n| {
        let url = format!("/{markup}{}?q={n}", "long".repeat(100));
        let line = line("192.0.2.1", "2026-03-02 14:00", &url, GPTBOT);
        line.replace('\n', " host=<img/src=x/onerror=window.owned=1>\n")
    };
    let scratch = Scratch::new();
    let sample = include_str!("../../testdata/access.log");
    scratch
        .write("<img src=x>.log", (0..300).map(request).collect::<String>())
        .write("a.log", sample);
    scratch.run("report a.log '<img src=x>.log' '<img src=y>.log' --output-dir out").exits(3);
    scratch
}

#[test]
fn a_strangers_markup_stays_text_and_nothing_is_loaded() {
    let script = "const text = document.body.textContent;
        return [
            window.owned === undefined,
            document.querySelectorAll('img, link, [src]').length,
            document.scripts.length,
            document.querySelector('.trap p').textContent.includes('onerror=window.owned=1'),
            text.includes('\\u202e'),
        ]";
    // The page has one script, and the probe is the other.
    assert_eq!(in_chromium(&hostile_report(), 1200, script), "true,0,2,true,false");
}

#[test]
fn it_fits_a_phone_with_every_table_open() {
    let script = "for (const it of document.querySelectorAll('details')) it.open = true;
        const page = document.documentElement;
        return [innerWidth, page.scrollWidth - page.clientWidth]";
    assert_eq!(in_chromium(&hostile_report(), 360, script), "360,0");
}

#[test]
fn a_heading_sorts_its_column_by_value_and_then_the_other_way() {
    let scratch = Scratch::new();
    let sized =
        |agent, bytes| line("192.0.2.1", "2026-03-02 14:00", "/", agent).replace(" 100 ", bytes);
    scratch.write(
        "a.log",
        [sized(GOOGLEBOT, " 900 "), sized(GPTBOT, " 2000000 "), sized(BINGBOT, " 30000 ")].concat(),
    );
    scratch.run("report a.log --output-dir out").clean();
    let script = "const table = document.querySelector('.sortable');
        const heading = [...table.querySelectorAll('button')].find(it => it.textContent == 'Bytes');
        const sort = () => (heading.click(), [...table.tBodies[0].rows].map(it => it.cells[0].textContent));
        return [sort(), sort()]";
    assert_eq!(
        in_chromium(&scratch, 1200, script),
        "GPTBot,bingbot,Googlebot,Googlebot,bingbot,GPTBot"
    );
}
