//! A DNS server on loopback that answers from a table. It needs only the standard library.
#![allow(dead_code, reason = "each user needs its own part")]

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

const A: u16 = 1;
const NS: u16 = 2;
const CNAME: u16 = 5;
const PTR: u16 = 12;
const AAAA: u16 = 28;
const HEADER_BYTES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    ServerFailure,
    Refusal,
    Silence,
    /// "Ask these name servers", from a server that does not recurse.
    Referral,
}

/// The names that exist. Every other is NXDOMAIN.
#[derive(Clone, Default)]
pub struct Zone {
    records: HashMap<String, Vec<(u16, Vec<u8>)>>,
    aliases: HashMap<String, String>,
    faults: Vec<(String, Fault)>,
    delay: Duration,
}

/// Stops when it is dropped.
pub struct DnsServer {
    pub address: SocketAddr,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    names: Vec<String>,
    open: usize,
    most_open: usize,
}

impl Zone {
    /// A name for an address that leads back to it.
    pub fn host(self, ip: &str, name: &str) -> Self {
        self.pointer(ip, name).address(name, ip)
    }

    pub fn pointer(self, ip: &str, name: &str) -> Self {
        self.record(&reverse_name(ip), PTR, encode(name))
    }

    /// A pointer behind a CNAME, as RFC 2317 delegates networks smaller than a /24.
    pub fn delegated_pointer(mut self, ip: &str, name: &str) -> Self {
        let alias = format!("{ip}.delegated.example");
        self.aliases.insert(reverse_name(ip), alias.clone());
        self.record(&alias, PTR, encode(name))
    }

    pub fn address(self, name: &str, ip: &str) -> Self {
        match ip.parse().unwrap() {
            IpAddr::V4(ip) => self.record(name, A, ip.octets().into()),
            IpAddr::V6(ip) => self.record(name, AAAA, ip.octets().into()),
        }
    }

    /// Breaks a name and all below it. The empty name breaks the whole server.
    pub fn fault(mut self, name: &str, fault: Fault) -> Self {
        self.faults.push((name.to_owned(), fault));
        self
    }

    /// Holds each answer back this long, without holding up the others.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    fn record(mut self, name: &str, kind: u16, data: Vec<u8>) -> Self {
        self.records.entry(name.to_ascii_lowercase()).or_default().push((kind, data));
        self
    }

    pub fn serve(self) -> DnsServer {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let server = DnsServer { address: socket.local_addr().unwrap(), seen: Arc::default() };
        let (queue, replies) = mpsc::channel::<(Instant, Vec<u8>, SocketAddr)>();

        let (sender, seen) = (socket.try_clone().unwrap(), server.seen.clone());
        std::thread::spawn(move || {
            for (due, reply, client) in replies {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                seen.lock().unwrap().open -= 1;
                let _ = sender.send_to(&reply, client);
            }
        });

        let seen = server.seen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 512];
            // An empty datagram is the sign to stop.
            while let Ok((length @ 1.., client)) = socket.recv_from(&mut buffer) {
                let Some((name, kind, query)) = question(&buffer[..length]) else { continue };
                let mut seen = seen.lock().unwrap();
                if let Some(reply) = self.reply(&name, kind, query) {
                    seen.open += 1;
                    seen.most_open = seen.most_open.max(seen.open);
                    queue.send((Instant::now() + self.delay, reply, client)).unwrap();
                }
                seen.names.push(name);
            }
        });
        server
    }

    /// A message as RFC 1035, section 4.1, lays it out.
    fn reply(&self, name: &str, kind: u16, query: &[u8]) -> Option<Vec<u8>> {
        let is_below = |zone: &str| {
            name.strip_suffix(zone)
                .is_some_and(|rest| zone.is_empty() || rest.is_empty() || rest.ends_with('.'))
        };
        let (mut answers, mut authorities) = (Vec::new(), Vec::new());
        let code = match self.faults.iter().find(|(zone, _)| is_below(zone)) {
            Some((_, Fault::Silence)) => return None,
            Some((_, Fault::ServerFailure)) => 2,
            Some((_, Fault::Refusal)) => 5,
            Some((zone, Fault::Referral)) => {
                authorities.push(resource(zone, NS, &encode("ns.example")));
                0
            }
            None => {
                let alias = self.aliases.get(name);
                answers.extend(alias.map(|alias| resource(name, CNAME, &encode(alias))));
                let name = alias.map_or(name, String::as_str);
                let records = self.records.get(name);
                let wanted = records.into_iter().flatten().filter(|record| record.0 == kind);
                answers.extend(wanted.map(|(_, data)| resource(name, kind, data)));
                if records.is_some() { 0 } else { 3 }
            }
        };
        let (answer_count, authority_count) = (answers.len() as u8, authorities.len() as u8);
        let header = [0x81, 0x80 | code, 0, 1, 0, answer_count, 0, authority_count, 0, 0];
        let records = [answers.concat(), authorities.concat()].concat();
        Some([&query[..2], &header, &query[HEADER_BYTES..], &records].concat())
    }
}

impl DnsServer {
    pub fn queries(&self) -> usize {
        self.seen.lock().unwrap().names.len()
    }

    /// The names asked about, sorted. A client on a busy machine may send a query again.
    pub fn distinct_names(&self) -> Vec<String> {
        let mut names = self.seen.lock().unwrap().names.clone();
        names.sort();
        names.dedup();
        names
    }

    /// The most queries that have waited for their answers at one time.
    pub fn most_open(&self) -> usize {
        self.seen.lock().unwrap().most_open
    }
}

impl Drop for DnsServer {
    fn drop(&mut self) {
        let _ = UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.send_to(&[], self.address));
    }
}

/// The name under which an address's PTR records stand.
pub fn reverse_name(ip: &str) -> String {
    match ip.parse().unwrap() {
        IpAddr::V4(ip) => {
            let [a, b, c, d] = ip.octets();
            format!("{d}.{c}.{b}.{a}.in-addr.arpa")
        }
        IpAddr::V6(ip) => {
            let digits = format!("{:032x}", ip.to_bits());
            digits.chars().rev().flat_map(|digit| [digit, '.']).chain("ip6.arpa".chars()).collect()
        }
    }
}

/// The name and type asked for, and the query up to the end of its question.
fn question(query: &[u8]) -> Option<(String, u16, &[u8])> {
    let (mut labels, mut at) = (Vec::new(), HEADER_BYTES);
    while let length @ 1.. = usize::from(*query.get(at)?) {
        labels.push(String::from_utf8_lossy(query.get(at + 1..=at + length)?).to_lowercase());
        at += length + 1;
    }
    let query = query.get(..at + 5)?;
    Some((labels.join("."), u16::from_be_bytes([query[at + 1], query[at + 2]]), query))
}

fn encode(name: &str) -> Vec<u8> {
    let labels = name.split('.').filter(|label| !label.is_empty());
    labels
        .flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()))
        .chain([0])
        .collect()
}

fn resource(name: &str, kind: u16, data: &[u8]) -> Vec<u8> {
    let class_and_ttl = [0, 1, 0, 0, 0, 60];
    let length = (data.len() as u16).to_be_bytes();
    [&encode(name)[..], &kind.to_be_bytes(), &class_and_ttl, &length, data].concat()
}
