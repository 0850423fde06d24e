//! Writes small databases in the MaxMind DB format, version 2.0.

use ipnet::IpNet;

pub enum Value<'a> {
    Text(&'a str),
    Number(u32),
    Map(Vec<(&'a str, Value<'a>)>),
}

#[derive(Clone, Copy)]
enum Link {
    Nowhere,
    Node(usize),
    Data(usize),
}

/// A record as GeoLite2 ASN and DB-IP write it.
pub fn geolite(number: u32, owner: &str) -> Value<'_> {
    Value::Map(vec![
        ("autonomous_system_number", Value::Number(number)),
        ("autonomous_system_organization", Value::Text(owner)),
    ])
}

/// An IPv6 database of networks that do not overlap, with IPv4 in `::/96`.
pub fn database(records: &[(&str, Value)]) -> Vec<u8> {
    let (mut nodes, mut data) = (vec![[Link::Nowhere; 2]], Vec::new());
    for (network, record) in records {
        let (bits, length) = match network.parse().unwrap() {
            IpNet::V4(network) => (network.addr().to_bits().into(), network.prefix_len() + 96),
            IpNet::V6(network) => (network.addr().to_bits(), network.prefix_len()),
        };
        let side = |depth: u8| (bits >> (127 - depth) & 1) as usize;
        let mut node = 0;
        for side in (0..length - 1).map(side) {
            if let Link::Node(next) = nodes[node][side] {
                node = next;
            } else {
                nodes[node][side] = Link::Node(nodes.len());
                node = nodes.len();
                nodes.push([Link::Nowhere; 2]);
            }
        }
        nodes[node][side(length - 1)] = Link::Data(data.len());
        data.extend(record.encode());
    }

    let tree = nodes.iter().flatten().map(|link| match link {
        Link::Nowhere => nodes.len(),
        Link::Node(node) => *node,
        Link::Data(offset) => nodes.len() + 16 + offset,
    });
    let tree: Vec<u8> = tree.flat_map(|record| (record as u32).to_be_bytes()).collect();
    [&tree[..], &[0; 16], &data, b"\xab\xcd\xefMaxMind.com", &metadata(nodes.len())].concat()
}

fn metadata(nodes: usize) -> Vec<u8> {
    let short = |number: u8| vec![0xa1, number];
    let (long_one, empty_array) = (vec![1, 2, 1], vec![0, 4]);
    let fields = [
        ("binary_format_major_version", short(2)),
        ("binary_format_minor_version", short(0)),
        ("build_epoch", long_one),
        ("database_type", Value::Text("Test").encode()),
        ("description", Value::Map(Vec::new()).encode()),
        ("ip_version", short(6)),
        ("languages", empty_array),
        ("node_count", Value::Number(nodes as u32).encode()),
        ("record_size", short(32)),
    ];
    map(fields.into())
}

fn map(fields: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
    let control = 0xe0 | fields.len() as u8;
    let pairs = fields.into_iter().flat_map(|(key, value)| [Value::Text(key).encode(), value]);
    [control].into_iter().chain(pairs.flatten()).collect()
}

impl Value<'_> {
    fn encode(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => match text.len() as u8 {
                length @ ..29 => [&[0x40 | length], text.as_bytes()].concat(),
                length => [&[0x40 | 29, length - 29], text.as_bytes()].concat(),
            },
            Self::Number(number) => [&[0xc4][..], &number.to_be_bytes()].concat(),
            Self::Map(fields) => map(fields.iter().map(|(key, v)| (*key, v.encode())).collect()),
        }
    }
}
