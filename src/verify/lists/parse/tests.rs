use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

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

fn read(bytes: impl AsRef<[u8]>, service: Option<&str>) -> Result<String> {
    let networks = networks(bytes.as_ref(), service)?;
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
        assert_eq!(read(text, service).unwrap(), "192.0.2.0/27 2001:db8:1::/64", "{text}");
    }
}

#[test]
fn bare_addresses_are_networks_of_one() {
    for text in [
        r#"{"ips": [{"ip_address": "192.0.2.1"}, {"ip_address": "192.0.2.2"}, {"ip": "192.0.2.3"}]}"#,
        r#"{"0": {"ip": "192.0.2.1", "ipv6": ""}, "1": {"ip": "192.0.2.2"}, "2": {"ip": "192.0.2.3"}}"#,
        "Our probes\n\naddress;site\n192.0.2.1;Oslo\n192.0.2.2;Lima\n192.0.2.3;Pune",
        r#"<code>{"prefixes": [{"ipv4Prefix": "192.0.2.1"}, {"ipv4Prefix": "192.0.2.2"}]}</code>
           <code>{"prefixes" : [{"ip_prefix": "192.0.2.3"}]}</code>"#,
    ] {
        assert_eq!(read(text, None).unwrap(), "192.0.2.1/32 192.0.2.2/32 192.0.2.3/32");
    }
}

#[test]
fn a_byte_order_mark_or_utf_16_changes_nothing() {
    let marked = format!("\u{feff}{GOOGLE}");
    let utf_16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &utf_16] {
        assert_eq!(read(bytes, None).unwrap(), "192.0.2.0/27 2001:db8:1::/64");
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
        ("203.0.113.9 has sent too many requests", "no list"),
        ("<html>Blocked: 203.0.113.9 via 198.51.100.1, 198.51.100.2, 192.0.2.1</html>", "web page"),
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
        let error = format!("{:#}", read(text, None).expect_err(text));
        assert!(error.contains(message), "{text}: {error}");
    }
    assert!(read(SAIL, Some("Other")).is_err());
}

#[test]
fn no_mutation_gives_an_empty_list_or_the_whole_internet() {
    crate::mutation::run(&[GOOGLE, AWS, PAGE, SAIL, TEXT], |input| {
        for service in [None, Some("Agent")] {
            if let Ok(networks) = read(input, service) {
                assert!(
                    !networks.is_empty() && !networks.split(' ').any(|net| net.ends_with("/0"))
                );
            }
        }
    });
}

fn any_network() -> impl Strategy<Value = IpNet> {
    let v4 = (any::<[u8; 4]>(), 8..=32u8).prop_map(|(ip, bits)| IpNet::new_assert(ip.into(), bits));
    let v6 = (any::<[u16; 7]>(), 16..=128u8).prop_map(|([b, c, d, e, f, g, h], bits)| {
        IpNet::new_assert([0x2001, b, c, d, e, f, g, h].into(), bits)
    });
    prop_oneof![v4, v6].prop_map(|network| network.trunc())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default() })]

    #[test]
    fn any_networks_come_back_from_every_format_and_a_cut_document_gives_no_part_of_them(
        listed in prop::collection::btree_set(any_network(), 1..6),
    ) {
        let texts: Vec<_> = listed.iter().map(IpNet::to_string).collect();
        let records: Vec<_> = texts.iter().map(|text| json!({"ipv4Prefix": text})).collect();
        let google = json!({"prefixes": records}).to_string();
        let page = format!("<pre>{}</pre>", google.replace('"', "&quot;"));
        let sail = format!("[[prefix_sets]]\nipv4_prefixes = {}", json!(texts));
        prop_assert_eq!(&networks(texts.join("\n").as_bytes(), None).unwrap(), &listed);
        for document in [google, page, sail] {
            prop_assert_eq!(&networks(document.as_bytes(), None).unwrap(), &listed);
            for end in (0..document.len()).step_by(3) {
                if let Ok(found) = networks(&document.as_bytes()[..end], None) {
                    prop_assert_eq!(&found, &listed);
                }
            }
        }
    }
}
