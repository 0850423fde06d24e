//! A copy of a hit that outlives its block.

use crate::format::Request;
use crate::tally::Hit;

/// Stands in a hit for the request, which is kept beside it.
static NO_REQUEST: std::sync::LazyLock<Request> = std::sync::LazyLock::new(Request::default);

pub struct Held<'a> {
    /// The request's text fields, then the hit's.
    texts: [Box<[u8]>; 9],
    request: Request<'static>,
    hit: Hit<'a>,
}

impl<'a> Held<'a> {
    pub fn new(hit: &Hit, file: &'a str) -> Self {
        let &Hit { request, raw, identity, client: origin, address, verdict, access, .. } = hit;
        let &Request { client, forwarded_for, host, method, url, referer, user_agent, .. } =
            request;
        let &Request { time, status, bytes, server_micros, cache, .. } = request;
        let agent = user_agent.unwrap_or_default();
        let texts = [client, forwarded_for, host, method, url, referer, agent, raw, origin];
        let user_agent = user_agent.map(|_| &[][..]);
        Self {
            texts: texts.map(Box::from),
            request: Request {
                time,
                user_agent,
                status,
                bytes,
                server_micros,
                cache,
                ..*NO_REQUEST
            },
            hit: Hit {
                request: &NO_REQUEST,
                raw: &[],
                file,
                identity,
                client: &[],
                address,
                verdict,
                access,
            },
        }
    }

    pub fn request(&self) -> Request<'_> {
        let [client, forwarded_for, host, method, url, referer, agent, ..] = &self.texts;
        let user_agent = self.request.user_agent.map(|_| &agent[..]);
        Request { client, forwarded_for, host, method, url, referer, user_agent, ..self.request }
    }

    pub fn hit<'b>(&'b self, request: &'b Request) -> Hit<'b> {
        let [.., raw, client] = &self.texts;
        Hit { request, raw, client, ..self.hit }
    }
}
