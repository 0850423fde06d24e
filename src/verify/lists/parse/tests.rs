use super::*;

const GOOGLE: &str = r#"{"creationTime": "2026-03-01T10:00:00.000000", "prefixes": [
    {"ipv4Prefix": "192.0.2.0/27"}, {"ipv6Prefix": "2001:db8:1::/64"}]}"#;
const AWS: &str = r#"{"syncToken": "1772", "createDate": "2026-03-01-10-00-00", "prefixes": [
    {"ip_prefix": "192.0.2.0/27", "region": "GLOBAL", "service": "CLOUDFRONT"},
    {"ip_prefix": "198.51.100.0/24", "region": "us-east-1", "service": "EC2"}], "ipv6_prefixes": [
    {"ipv6_prefix": "2001:db8:1::/64", "service": "CLOUDFRONT_ORIGIN_FACING"}]}"#;
const PAGE: &str = r#"<!doctype html><script>var peer = "198.51.100.1";</script>
    <p>Your address is 203.0.113.9</p><pre><code>{ &quot;prefixes&quot;: [
    {<span class="key">&quot;ipv4Prefix&quot;</span>: &quot;192.0.2.0/27&quot;},
    {"ip_prefix": "2001:db8:1::/64"} ] }</code></pre>"#;
const SAIL: &str = r#"modified = 2026-03-01T10:00:00Z
    [[prefix_sets]]
    name = "browser"
    ipv4_prefixes = ["192.0.2.0/27"] # not 203.0.113.0/24
    ipv6_prefixes = ["2001:db8:1::/64"]
    [[prefix_sets]]
    name = "customers"
    ipv4_prefixes = ["198.51.100.7"]
    [[services]]
    name = "Agent"
    prefix_sets = ["browser"]"#;
const TEXT: &str = "# was 203.0.113.0/24\r\n192.0.2.0/27\r\n\r\n  2001:DB8:1::/64";

fn read(bytes: impl AsRef<[u8]>, url: &str, service: Option<&str>) -> Result<String> {
    let list = AddressList {
        id: "test".to_owned(),
        aliases: Vec::new(),
        url: format!("https://example.com/{url}"),
        proxy: None,
        service: service.map(str::to_owned),
    };
    let networks = networks(bytes.as_ref(), &list)?;
    Ok(Vec::from_iter(networks.iter().map(IpNet::to_string)).join(" "))
}

#[test]
fn every_format_gives_its_networks() {
    for (text, service) in [
        (GOOGLE, None),
        (AWS, Some("CLOUDFRONT")),
        (PAGE, None),
        (SAIL, Some("Agent")),
        (TEXT, None),
        (r#"["192.0.2.0/27", "2001:db8:1::/64"]"#, None),
        (r#"{"addresses": ["192.0.2.0/27"], "ipv6_addresses": ["2001:db8:1::/64"]}"#, None),
        (r#"{"synthetics": {"prefixes_ipv4": ["192.0.2.9/27"], "x": ["2001:db8:1::/64"]}}"#, None),
        ("192.0.2.0/27,US,US-CA,Menlo Park,\n\"2001:db8:1::/64\";IE;;;\n", None),
        ("::ffff:192.0.2.0/123, 2001:db8:1::/64", None),
    ] {
        assert_eq!(
            read(text, "a.json", service).unwrap(),
            "192.0.2.0/27 2001:db8:1::/64",
            "{text}"
        );
    }
}

#[test]
fn bare_addresses_are_networks_of_one() {
    for text in [
        r#"{"ips": [{"ip_address": "192.0.2.1"}, {"ip_address": "192.0.2.2"}, {"ip": "192.0.2.3"}]}"#,
        r#"{"0": {"ip": "192.0.2.1", "ipv6": ""}, "1": {"ip": "192.0.2.2"}, "2": {"ip": "192.0.2.3"}}"#,
        "Our probes\n\naddress;site\n192.0.2.1;Oslo\n192.0.2.2;Lima\n192.0.2.3;Pune",
        "<p>We crawl from 192.0.2.1, 192.0.2.2 and <b>192.0.2.3</b>. Chrome/120.0.0.0</p>",
    ] {
        assert_eq!(read(text, "bot", None).unwrap(), "192.0.2.1/32 192.0.2.2/32 192.0.2.3/32");
    }
}

#[test]
fn a_byte_order_mark_or_utf_16_changes_nothing() {
    let marked = format!("\u{feff}{GOOGLE}");
    let utf_16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &utf_16] {
        assert_eq!(read(bytes, "a.json", None).unwrap(), "192.0.2.0/27 2001:db8:1::/64");
    }
}

#[test]
fn what_is_not_a_whole_list_is_refused() {
    for (text, message) in [
        ("", "no list"),
        (r#"{"prefixes": []}"#, "no list"),
        ("Service Unavailable", "no list"),
        ("Access denied for\n203.0.113.9\n", "no list"),
        (r#"{"message": "blocked", "client": {"ip": "203.0.113.9"}}"#, "no list"),
        (r#"{"errors": [{"ip": "203.0.113.9"}]}"#, "no list"),
        ("<html>Blocked. Your IP: 203.0.113.9. Server: 198.51.100.1, 10.0.0.1</html>", "web page"),
        (&GOOGLE[..GOOGLE.len() - 2], "not whole"),
        (&PAGE[..PAGE.len() - 20], "not whole"),
        ("192.0.2.0/27\n198.51.", "198.51."),
        (
            r#"{"prefixes": [{"ipv4Prefix": "192.0.2.0/27"}, {"ipv4Prefix": "192.0/27"}]}"#,
            "192.0/27",
        ),
        ("192.0.2.0/27\n0.0.0.0/0", "too wide"),
        (r#"["::/0"]"#, "too wide"),
        (r#"["::ffff:0:0/96"]"#, "too wide"),
    ] {
        let error = format!("{:#}", read(text, "ips", None).expect_err(text));
        assert!(error.contains(message), "{text}: {error}");
    }
    assert!(read("<p>192.0.2.1 192.0.2.2 192.0.2.3</p>", "a.json", None).is_err());
    assert!(read(SAIL, "sail", Some("Other")).is_err());
}

#[test]
fn no_mutation_gives_an_empty_list_or_the_whole_internet() {
    crate::mutation::run(&[GOOGLE, AWS, PAGE, SAIL, TEXT], |input| {
        for service in [None, Some("Agent")] {
            if let Ok(networks) = read(input, "ips", service) {
                assert!(
                    !networks.is_empty() && !networks.split(' ').any(|net| net.ends_with("/0"))
                );
            }
        }
    });
}
