//! A busy site's traffic, made from a seed, so that the right answers are known.
//!
//! Two requests in five come from crawlers. Among them are impostors, one burst and one trap. The
//! file uses nothing else in the benchmark, so tests include it with `#[path]`.
#![allow(dead_code, reason = "the benchmark and each group of tests use their own part")]

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// 2026-03-02 00:00:00 UTC, a Monday.
pub const START: i64 = 1_772_409_600;
/// The crawler that takes the whole site for half a percent of the lines, midway through.
pub const BURSTS: &str = "Bytespider";
/// The crawler that is lost in the filters of [`TRAP_PATH`].
pub const TRAPPED: &str = "meta-externalagent";
pub const TRAP_PATH: &str = "/search";
/// Where the scraper that poses as browsers goes.
pub const SWARM_PATH: &str = "/wiki/index.php";
/// One in twenty requests under these names comes from 203.0.113.0/24, which is not theirs.
pub const IMPERSONATED: [&str; 3] = ["Googlebot", "bingbot", "GPTBot"];

const CRAWLER_SHARE: f64 = 0.4;
const PAGES: f64 = 200_000.0;
const BROWSER_BUILDS: f64 = 60_000.0;
const OPEN_SESSIONS: usize = 256;
const REQUESTS_PER_SESSION: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub lines: u64,
    pub seed: u64,
    pub days: u32,
    /// The share of the browsers' requests that really come from a scraper with endless addresses.
    pub swarm: f64,
    /// No two lines have the same user agent.
    pub distinct_agents: bool,
    /// No two lines have the same URL, or the same address.
    pub distinct_urls_and_addresses: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// Seconds since 1970. Lines are up to three seconds out of order.
    pub time: i64,
    pub ip: IpAddr,
    pub host: &'static str,
    pub url: String,
    pub status: u16,
    pub bytes: u64,
    pub millis: u32,
    /// `-` when there is none.
    pub referer: String,
    pub user_agent: Rc<str>,
    /// The name that the user agent claims.
    pub crawler: Option<&'static str>,
    pub is_impostor: bool,
}

/// Writes a request as one line of a log.
pub type Layout = fn(&Request, &mut dyn Write) -> io::Result<()>;

/// The totals of a log by crawler (`None` for browsers) and day.
pub type Truth = BTreeMap<(Option<&'static str>, jiff::civil::Date), Totals>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub requests: u64,
    pub bytes: u64,
    pub impostors: u64,
}

impl Traffic {
    /// Three days of the usual mix. Four million lines are about 950 MB in the combined format.
    pub const fn new(lines: u64) -> Self {
        Self {
            lines,
            seed: 1,
            days: 3,
            swarm: 0.0,
            distinct_agents: false,
            distinct_urls_and_addresses: false,
        }
    }

    /// The lines that the burst fills.
    pub fn burst(&self) -> Range<u64> {
        self.lines / 2..self.lines / 2 + self.lines / 200
    }

    pub fn requests(self) -> impl Iterator<Item = Request> {
        let mut site = Site::new(self);
        (0..self.lines).map(move |line| site.serve(line))
    }

    pub fn write(self, layout: Layout, out: &mut dyn Write) -> io::Result<Truth> {
        let mut truth = Truth::new();
        for request in self.requests() {
            layout(&request, out)?;
            let totals = truth.entry((request.crawler, request.utc().date())).or_default();
            totals.requests += 1;
            totals.bytes += request.bytes;
            totals.impostors += u64::from(request.is_impostor);
        }
        Ok(truth)
    }

    pub fn to_log(self, layout: Layout) -> (String, Truth) {
        let mut log = Vec::new();
        let truth = self.write(layout, &mut log).expect("memory takes every write");
        (String::from_utf8(log).expect("the lines are ASCII"), truth)
    }
}

impl Request {
    pub fn utc(&self) -> DateTime {
        Offset::UTC.to_datetime(Timestamp::from_second(self.time).expect("a time in this century"))
    }

    pub fn path(&self) -> &str {
        self.url.split_once('?').map_or(&self.url, |(path, _)| path)
    }

    pub fn seconds(&self) -> String {
        format!("{}.{:03}", self.millis / 1000, self.millis % 1000)
    }

    /// The combined format's fields with no line end, for the formats that add to them.
    pub fn write_combined_fields(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { ip, url, status, bytes, referer, user_agent, .. } = self;
        let time = self.utc().strftime("%d/%b/%Y:%H:%M:%S +0000");
        write!(out, r#"{ip} - - [{time}] "GET {url} HTTP/1.1" {status} {bytes} "#)?;
        write!(out, r#""{referer}" "{user_agent}""#)
    }
}

pub fn combined(request: &Request, out: &mut dyn Write) -> io::Result<()> {
    request.write_combined_fields(out)?;
    writeln!(out)
}

/// Combined, then the host and the request time as keys and values.
pub fn combined_with_costs(request: &Request, out: &mut dyn Write) -> io::Result<()> {
    request.write_combined_fields(out)?;
    writeln!(out, " host={} rt={}", request.host, request.seconds())
}

/// JSON lines with nginx's variables as keys. No text that we make needs escaping.
pub fn json(request: &Request, out: &mut dyn Write) -> io::Result<()> {
    let Request { ip, host, url, status, bytes, referer, user_agent, .. } = request;
    let (time, seconds) = (request.utc(), request.seconds());
    write!(out, r#"{{"time_iso8601":"{time}+00:00","remote_addr":"{ip}","host":"{host}","#)?;
    write!(out, r#""request_method":"GET","request_uri":"{url}","status":{status},"#)?;
    write!(out, r#""body_bytes_sent":{bytes},"request_time":{seconds},"#)?;
    writeln!(out, r#""http_referer":"{referer}","http_user_agent":"{user_agent}"}}"#)
}

#[derive(Clone)]
struct Client {
    ip: IpAddr,
    user_agent: Rc<str>,
}

struct Site {
    traffic: Traffic,
    rng: Rng,
    /// Each crawler with its user agents, as many times over as its weight.
    lottery: Vec<(&'static Crawler, Rc<[Rc<str>]>)>,
    /// The people who are on the site now.
    sessions: Vec<Client>,
}

impl Site {
    fn new(traffic: Traffic) -> Self {
        let mut rng = Rng::with_seed(traffic.seed);
        let tickets = |crawler: &'static Crawler| {
            let agents = crawler.user_agents.iter().map(|&agent| Rc::from(agent)).collect();
            std::iter::repeat_n((crawler, agents), crawler.weight)
        };
        let sessions = (0..OPEN_SESSIONS).map(|_| newcomer(&mut rng)).collect();
        Self { traffic, rng, lottery: CRAWLERS.iter().flat_map(tickets).collect(), sessions }
    }

    fn serve(&mut self, line: u64) -> Request {
        let Traffic { lines, days, swarm, .. } = self.traffic;
        let mut request = if self.traffic.burst().contains(&line) {
            let ticket = self.lottery.iter().position(|(crawler, _)| crawler.name == BURSTS);
            self.crawl(ticket.expect("it is one of CRAWLERS"))
        } else if self.rng.f64() < CRAWLER_SHARE {
            let ticket = self.rng.u32(..self.lottery.len() as u32);
            self.crawl(ticket as usize)
        } else if self.rng.f64() < swarm {
            self.scrape()
        } else {
            self.browse()
        };
        let elapsed = line * u64::from(days) * 86_400 / lines;
        request.time += elapsed.saturating_sub(self.rng.u64(..4)) as i64;
        if self.traffic.distinct_agents {
            request.user_agent = format!("{} r{line}", request.user_agent).into();
        }
        if self.traffic.distinct_urls_and_addresses {
            request.url = format!("{}/{line}", page(&mut self.rng));
            // An odd multiplier visits every value once; the result is in 64.0.0.0/3.
            let scattered = (line as u32).wrapping_mul(0x9e37_79b1) & 0x1fff_ffff;
            request.ip = Ipv4Addr::from(0x4000_0000 | scattered).into();
        }
        request
    }

    fn crawl(&mut self, ticket: usize) -> Request {
        let (rng, (crawler, user_agents)) = (&mut self.rng, &self.lottery[ticket]);
        let is_impostor = IMPERSONATED.contains(&crawler.name) && rng.u8(..20) == 0;
        let ([a, b, c], hosts) =
            if is_impostor { ([203, 0, 113], 1..255) } else { (crawler.network, 1..32) };
        let ip = IpAddr::from([a, b, c, rng.u8(hosts)]);
        let client = Client { ip, user_agent: pick(rng, user_agents).clone() };
        let url = match rng.u16(..1000) {
            ..700 if crawler.name == TRAPPED => {
                let (color, size, page) = (rng.u8(..40), rng.u8(..30), rng.u16(..900));
                format!("{TRAP_PATH}?color={color}&size={size}&page={page}")
            }
            998.. => "/robots.txt".to_owned(),
            _ => page(rng),
        };
        Request { crawler: Some(crawler.name), is_impostor, ..answer(rng, client, url) }
    }

    fn scrape(&mut self) -> Request {
        let rng = &mut self.rng;
        let rare_build = BROWSER_BUILDS as u64 - rng.u64(..20);
        let client = Client { ip: home_address(rng), user_agent: browser(rare_build).into() };
        let (title, offset) = (rng.u16(..5000), rng.u32(..1_000_000));
        let url = format!("{SWARM_PATH}?title=Page_{title}&action=history&offset={offset}");
        answer(rng, client, url)
    }

    fn browse(&mut self) -> Request {
        let rng = &mut self.rng;
        let session = &mut self.sessions[rng.u32(..OPEN_SESSIONS as u32) as usize];
        if rng.u32(..REQUESTS_PER_SESSION) == 0 {
            *session = newcomer(rng);
        }
        let (url, referer) = (page(rng), format!("https://www.example.com{}", page(rng)));
        Request { referer, ..answer(rng, session.clone(), url) }
    }
}

fn answer(rng: &mut Rng, Client { ip, user_agent }: Client, url: String) -> Request {
    let status = match rng.u8(..100) {
        0..80 => 200,
        80..87 => 304,
        87..91 => 301,
        91..97 => 404,
        97 => 429,
        98 => 500,
        _ => 503,
    };
    let slowness = if url.starts_with(TRAP_PATH) { 8 } else { 1 };
    Request {
        time: START,
        ip,
        host: if rng.u8(..5) == 0 { "shop.example.com" } else { "www.example.com" },
        url,
        status,
        bytes: if status == 304 { 0 } else { long_tailed(rng, 200.0, 400_000.0) },
        millis: slowness * long_tailed(rng, 2.0, 400.0) as u32,
        referer: "-".to_owned(),
        user_agent,
        crawler: None,
        is_impostor: false,
    }
}

/// Each order of magnitude is as likely as the next, as with sizes, times and popularity.
fn long_tailed(rng: &mut Rng, least: f64, most: f64) -> u64 {
    (least * (most / least).powf(rng.f64())) as u64
}

/// Draws 32 bits whatever the machine's word size, so that a seed gives one log everywhere.
fn pick<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.u32(..choices.len() as u32) as usize]
}

pub const SECTIONS: [&str; 8] =
    ["products", "blog", "docs", "category", "reviews", "help", "tag", "users"];

fn page(rng: &mut Rng) -> String {
    const FILE_TYPES: [&str; 5] = ["js", "css", "jpg", "png", "woff2"];
    let rank = long_tailed(rng, 1.0, PAGES) as usize;
    match (rank / 5, rank % 5) {
        (asset, 0) => format!("/static/{}/asset-{rank}.{}", asset % 1000, FILE_TYPES[asset % 5]),
        _ => format!("/{}/item-{rank}", SECTIONS[rank % SECTIONS.len()]),
    }
}

fn newcomer(rng: &mut Rng) -> Client {
    let build = long_tailed(rng, 1.0, BROWSER_BUILDS);
    Client { ip: home_address(rng), user_agent: browser(build).into() }
}

fn home_address(rng: &mut Rng) -> IpAddr {
    if rng.u8(..5) == 0 {
        Ipv6Addr::new(0x2001, 0xdb8, rng.u16(1..), rng.u16(1..), 0, 0, 0, rng.u16(1..)).into()
    } else {
        IpAddr::from([rng.u8(77..96), rng.u8(..), rng.u8(..), rng.u8(1..255)])
    }
}

/// The user agent of the browser build with this rank in popularity.
fn browser(rank: u64) -> String {
    const BLINK: &str = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome";
    const WEBKIT: &str = "like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)";
    const PHONES: [&str; 6] =
        ["K", "SM-G991B", "Pixel 9", "CUBOT KINGKONG 9", "moto g(30)", "Redmi Note 13"];
    let rng = &mut Rng::with_seed(rank);
    let (major, build, patch) = (rng.u16(110..145), rng.u16(5400..7600), rng.u8(1..));
    let (ios, update) = (rng.u8(15..19), rng.u8(..8));
    let windows = format!("Windows NT 10.0; Win64; x64) {BLINK}/{major}.0.0.0 Safari/537.36");
    let iphone = format!("iPhone; CPU iPhone OS {ios}_{update} {WEBKIT}");
    let rest = match rank % 6 {
        0 => format!("{windows} Edg/{major}.0.{build}.{patch}"),
        1 => windows,
        2 => format!(
            "Linux; Android {}; {}) {BLINK}/{major}.0.{build}.{patch} Mobile Safari/537.36",
            rng.u8(10..17),
            pick(rng, &PHONES),
        ),
        3 => format!("{iphone} Version/{ios}.{update} Mobile/15E148 Safari/604.1"),
        4 => format!("X11; Linux x86_64; rv:{major}.0) Gecko/20100101 Firefox/{major}.0"),
        _ => format!(
            "{iphone} Mobile/15E148 Instagram {}.0.0.{patch}.{build} (iPhone15,2; iOS {ios}_{update}; en_GB; en)",
            major + 240,
        ),
    };
    format!("Mozilla/5.0 ({rest}")
}

pub struct Crawler {
    pub name: &'static str,
    /// Its requests in each thousand from crawlers, roughly.
    pub weight: usize,
    /// The /24 that its own requests come from.
    pub network: [u8; 3],
    pub user_agents: &'static [&'static str],
}

const fn crawler(
    name: &'static str,
    weight: usize,
    network: [u8; 3],
    user_agents: &'static [&'static str],
) -> Crawler {
    Crawler { name, weight, network, user_agents }
}

const GOOGLE: [u8; 3] = [66, 249, 66];

/// Many crawlers send a phone's user agent followed by their name.
macro_rules! phone {
    ($name:literal) => {
        concat!(
            "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 ",
            "(KHTML, like Gecko) Chrome/142.0.7444.175 Mobile Safari/537.36 (compatible; ",
            $name,
        )
    };
}

/// Others put their name inside a desktop browser's.
macro_rules! desktop {
    ($name:literal) => {
        concat!("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; ", $name)
    };
}

#[rustfmt::skip]
pub static CRAWLERS: [Crawler; 28] = [
    crawler("Googlebot", 170, GOOGLE, &[
        phone!("Googlebot/2.1; +http://www.google.com/bot.html)"),
        desktop!("Googlebot/2.1; +http://www.google.com/bot.html) Chrome/142.0.7444.175 Safari/537.36"),
        "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
        "Googlebot/2.1 (+http://www.google.com/bot.html)",
    ]),
    crawler("GPTBot", 140, [20, 171, 207], &[desktop!("GPTBot/1.3; +https://openai.com/gptbot)")]),
    crawler("ClaudeBot", 110, [216, 73, 216], &[desktop!("ClaudeBot/1.0; +claudebot@anthropic.com)")]),
    crawler("meta-externalagent", 100, [57, 141, 0], &["meta-externalagent/1.1 (+https://developers.facebook.com/docs/sharing/webmasters/crawler)"]),
    crawler("bingbot", 90, [157, 55, 39], &[desktop!("bingbot/2.0; +http://www.bing.com/bingbot.htm) Chrome/116.0.1938.76 Safari/537.36")]),
    crawler("Amazonbot", 60, [52, 70, 240], &[desktop!("Amazonbot/0.1; +https://developer.amazon.com/support/amazonbot) Chrome/119.0.6045.214 Safari/537.36")]),
    crawler("Bytespider", 50, [47, 128, 32], &["Mozilla/5.0 (Linux; Android 5.0) AppleWebKit/537.36 (KHTML, like Gecko) Mobile Safari/537.36 (compatible; Bytespider; spider-feedback@bytedance.com)"]),
    crawler("AhrefsBot", 45, [54, 36, 148], &["Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)"]),
    crawler("SemrushBot", 40, [185, 191, 171], &["Mozilla/5.0 (compatible; SemrushBot/7~bl; +http://www.semrush.com/bot.html)"]),
    crawler("Googlebot-Image", 30, GOOGLE, &["Googlebot-Image/1.0"]),
    crawler("GoogleOther", 25, GOOGLE, &[phone!("GoogleOther)"), desktop!("GoogleOther) Chrome/142.0.7444.175 Safari/537.36")]),
    crawler("Applebot", 25, [17, 241, 75], &["Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.4 Safari/605.1.15 (Applebot/0.1; +http://www.apple.com/go/applebot)"]),
    crawler("YandexBot", 20, [5, 255, 231], &["Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)"]),
    crawler("ChatGPT-User", 15, [23, 98, 179], &["Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0; +https://openai.com/bot"]),
    crawler("PerplexityBot", 12, [18, 97, 9], &[desktop!("PerplexityBot/1.0; +https://perplexity.ai/perplexitybot)")]),
    crawler("Baiduspider", 10, [116, 179, 32], &["Mozilla/5.0 (compatible; Baiduspider/2.0; +http://www.baidu.com/search/spider.html)"]),
    crawler("MJ12bot", 10, [135, 181, 180], &["Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)"]),
    crawler("facebookexternalhit", 10, [173, 252, 107], &["facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)"]),
    crawler("Storebot-Google", 8, GOOGLE, &["Mozilla/5.0 (X11; Linux x86_64; Storebot-Google/1.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/142.0.7444.175 Safari/537.36"]),
    crawler("CCBot", 8, [18, 97, 14], &["CCBot/2.0 (https://commoncrawl.org/faq/)"]),
    crawler("GoogleOther-Image", 4, GOOGLE, &["GoogleOther-Image/1.0"]),
    crawler("UptimeRobot", 4, [216, 144, 248], &["Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)"]),
    crawler("Googlebot-Video", 3, GOOGLE, &["Googlebot-Video/1.0"]),
    crawler("Google-CloudVertexBot", 2, GOOGLE, &[phone!("Google-CloudVertexBot; +https://cloud.google.com/enterprise-search)")]),
    crawler("TelegramBot", 2, [149, 154, 161], &["TelegramBot (like TwitterBot)"]),
    crawler("Google-InspectionTool", 1, GOOGLE, &[phone!("Google-InspectionTool/1.0;)"), "Mozilla/5.0 (compatible; Google-InspectionTool/1.0;)"]),
    crawler("GoogleOther-Video", 1, GOOGLE, &["GoogleOther-Video/1.0"]),
    crawler("DuplexWeb-Google", 1, GOOGLE, &["Mozilla/5.0 (Linux; Android 11; Pixel 2; DuplexWeb-Google/1.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/86.0.4240.193 Mobile Safari/537.36"]),
];
