use super::*;

#[test]
fn the_built_in_files_load() {
    let catalog = Catalog::load(&[]).unwrap();
    let identity = catalog.namer().identify(b"Googlebot-Image/1.0");
    assert_eq!(catalog.get(identity.crawler).name, "Googlebot-Image");
    assert!(!catalog.lists().is_empty());
}
