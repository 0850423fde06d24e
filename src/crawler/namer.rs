//! Decides who a user agent claims to be.

use bstr::ByteSlice;

use super::cache::{Cache, Key};
use super::file::OnDevice;
use super::words::Words;
use super::{Catalog, CrawlerId, Identity, Variant};

/// One thread's view of the catalog, with its cache.
pub struct Namer<'a> {
    catalog: &'a Catalog,
    cache: Cache,
}

impl<'a> Namer<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, cache: Cache::new() }
    }

    /// `(empty)` for no text, and `(none)` for a browser.
    #[inline]
    pub fn identify(&mut self, user_agent: &[u8]) -> Identity {
        let key = self.cache.key(user_agent);
        self.cache.get(key).unwrap_or_else(|| self.identify_new(key, user_agent))
    }

    #[inline(never)]
    fn identify_new(&mut self, key: Key, text: &[u8]) -> Identity {
        let Catalog { entries, matcher, .. } = self.catalog;
        let identity = match Words::new(text).find_map(|word| matcher.find(entries, text, word)) {
            Some(crawler) => self.describe(crawler, text),
            None if matches!(text, b"" | b"-") => CrawlerId::EMPTY.into(),
            None => CrawlerId::NONE.into(),
        };
        self.cache.insert(key, identity);
        identity
    }

    fn describe(&self, crawler: CrawlerId, text: &[u8]) -> Identity {
        let signature = &self.catalog.entries.signatures[crawler.0 as usize];
        let variant = signature.has_variants.then(|| {
            let is_phone =
                ["Mobile", "Android", "iPhone"].iter().any(|sign| text.contains_str(sign));
            if is_phone { Variant::Smartphone } else { Variant::Desktop }
        });
        let on_device = match &signature.on_device {
            OnDevice::Never => false,
            OnDevice::Always => true,
            OnDevice::WhenItContains(sign) => text.contains_str(sign),
        };
        Identity { crawler, variant, on_device }
    }
}
