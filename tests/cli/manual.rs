use crate::support::Scratch;

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Scratch::new().run(&format!("completions {shell}")).clean();
        assert!(script.contains("completions") && script.contains("output-dir"), "{script}");
    }
}

#[test]
fn man_prints_a_page_or_writes_one_per_command() {
    let scratch = Scratch::new();
    assert!(scratch.run("man").clean().contains(".TH crawlstat 1"));
    scratch.run("man --output-dir man1").clean();
    assert!(scratch.read("man1/crawlstat-completions.1").contains("SHELL"));
}
