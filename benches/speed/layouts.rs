//! The workload's requests as other servers would log them.

use std::io::{Result, Write};
use std::rc::Rc;

use crate::workload::{self, CRAWLERS, Request};

const CLF_TIME: &str = "%d/%b/%Y:%H:%M:%S";
const TLS: &str = "ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2";

pub const IIS_HEADER: &str = "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port \
    cs-username c-ip cs(User-Agent) cs(Referer) sc-status sc-substatus sc-win32-status sc-bytes \
    time-taken\n";
pub const CLOUDFRONT_HEADER: &str = "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes \
    c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query \
    cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken \
    x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version \
    fle-status fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type \
    sc-content-type sc-content-len sc-range-start sc-range-end\n";

pub fn vhost_combined(request: &Request, out: &mut dyn Write) -> Result<()> {
    write!(out, "{}:443 ", request.host)?;
    workload::combined(request, out)
}

pub fn nginx_main(request: &Request, out: &mut dyn Write) -> Result<()> {
    request.write_combined_fields(out)?;
    writeln!(out, r#" "-""#)
}

pub fn syslog(request: &Request, out: &mut dyn Write) -> Result<()> {
    write!(out, "{} web1 nginx: ", request.utc().strftime("%b %e %H:%M:%S"))?;
    workload::combined(request, out)
}

pub fn ingress_nginx(request: &Request, out: &mut dyn Write) -> Result<()> {
    let (Request { bytes, status, .. }, seconds, id) = (request, request.seconds(), id(request));
    request.write_combined_fields(out)?;
    writeln!(
        out,
        " 312 {seconds} [shop-web-80] [] 10.0.0.7:8080 {bytes} {seconds} {status} {id:032x}"
    )
}

pub fn traefik(request: &Request, out: &mut dyn Write) -> Result<()> {
    let (count, millis) = (request.time - workload::START, request.millis);
    request.write_combined_fields(out)?;
    writeln!(out, r#" {count} "web@docker" "http://10.0.0.7:80" {millis}ms"#)
}

pub fn envoy(request: &Request, out: &mut dyn Write) -> Result<()> {
    let Request { ip, host, url, status, bytes, millis, user_agent, .. } = request;
    let (time, id) = (request.utc(), id(request));
    write!(out, r#"[{time}.{:03}Z] "GET {url} HTTP/2" {status} - 0 {bytes} {millis} "#, id % 1000)?;
    write!(out, r#"{millis} "{ip}" "{user_agent}" "0b1c2d3e-0000-4000-8000-{:012x}" "#, id >> 16)?;
    writeln!(out, r#""{host}" "10.0.0.7:8080""#)
}

pub fn haproxy(request: &Request, out: &mut dyn Write) -> Result<()> {
    let Request { ip, host, url, status, bytes, millis, user_agent, .. } = request;
    let (time, port, fraction) = (request.utc(), port(request), id(request) % 1000);
    write!(out, "{} lb1 haproxy[812]: {ip}:{port} ", time.strftime("%b %e %H:%M:%S"))?;
    write!(out, "[{}.{fraction:03}] https-in~ web/srv1 ", time.strftime(CLF_TIME))?;
    write!(out, "0/0/0/{millis}/{millis} {status} {bytes} - - ---- 3/3/0/0/0 0/0 ")?;
    writeln!(out, r#"{{{host}|{user_agent}}} "GET {url} HTTP/1.1""#)
}

pub fn iis(request: &Request, out: &mut dyn Write) -> Result<()> {
    let Request { ip, status, bytes, millis, referer, user_agent, .. } = request;
    let (time, path, query) = (request.utc().strftime("%F %T"), request.path(), query(request));
    write!(out, "{time} 10.0.0.7 GET {path} {query} 443 - {ip} ")?;
    writeln!(out, "{} {referer} {status} 0 0 {bytes} {millis}", user_agent.replace(' ', "+"))
}

pub fn cloudfront(request: &Request, out: &mut dyn Write) -> Result<()> {
    let Request { ip, host, status, bytes, referer, user_agent, .. } = request;
    let (time, path, query) = (request.utc().strftime("%F %T"), request.path(), query(request));
    let (agent, seconds) = (user_agent.replace(' ', "%20"), request.seconds());
    let (id, port) = (id(request), port(request));
    let fields = format!(
        "{time} FRA56-P1 {bytes} {ip} GET d1.cloudfront.net {path} {status} {referer} {agent} \
         {query} - Miss {id:054x}== {host} https 312 {seconds} - TLSv1.3 TLS_AES_128_GCM_SHA256 \
         Miss HTTP/2.0 - - {port} {seconds} Miss text/html {bytes} - -"
    );
    writeln!(out, "{}", fields.replace(' ', "\t"))
}

pub fn alb(request: &Request, out: &mut dyn Write) -> Result<()> {
    let Request { ip, host, url, status, bytes, user_agent, .. } = request;
    let (id, port, seconds) = (id(request), port(request), request.seconds());
    let time = format!("{}.{:06}Z", request.utc(), id % 1_000_000);
    write!(out, "h2 {time} app/web/0123456789abcdef {ip}:{port} 10.0.0.7:80 0.000 {seconds} ")?;
    write!(out, r#"0.000 {status} {status} 312 {bytes} "GET https://{host}:443{url} HTTP/2.0" "#)?;
    write!(out, r#""{user_agent}" {TLS} arn:aws:elasticloadbalancing:eu-west-1:111122223333:"#)?;
    write!(out, r#"targetgroup/web/0123456789abcdef "Root=1-67ced000-{id:024x}" "{host}" "#)?;
    writeln!(out, r#""session-reused" 0 {time} "forward" "-" "-" "10.0.0.7:80" "{status}" "-" "-""#)
}

pub fn s3(request: &Request, out: &mut dyn Write) -> Result<()> {
    let Request { ip, host, url, status, bytes, millis, referer, user_agent, .. } = request;
    let (time, id, key) = (request.utc().strftime(CLF_TIME), id(request), &request.path()[1..]);
    write!(out, "{:064x} example-site [{time} +0000] {ip} - {id:016X} ", 0xabcdef)?;
    write!(out, r#"WEBSITE.GET.OBJECT {key} "GET {url} HTTP/1.1" {status} - {bytes} {bytes} "#)?;
    writeln!(out, r#"{millis} {millis} "{referer}" "{user_agent}" - {id:043x}= - - - {host} - - -"#)
}

/// Combined, with every client claiming to be the first of the crawlers, Googlebot.
pub fn all_googlebot(request: &Request, out: &mut dyn Write) -> Result<()> {
    let user_agent = Rc::from(CRAWLERS[0].user_agents[0]);
    workload::combined(&Request { user_agent, ..request.clone() }, out)
}

fn query(request: &Request) -> &str {
    request.url.split_once('?').map_or("-", |(_, query)| query)
}

/// Digits that differ from line to line, as request ids and fractions of a second do.
fn id(request: &Request) -> u64 {
    (request.time as u64 ^ request.bytes << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn port(request: &Request) -> u64 {
    1024 + id(request) % 64_000
}
