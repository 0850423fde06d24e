//! Undoes compression and UTF-16, going by content rather than by name.

use std::io::{self, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub type Bytes = Box<dyn Read + Send>;

struct Codec {
    magic: &'static [u8],
    open: fn(BufReader<Bytes>) -> io::Result<Bytes>,
}

/// Each decoder goes on to the next member, since archives are often joined with `cat`.
const CODECS: &[Codec] = &[
    Codec {
        magic: b"\x1f\x8b",
        open: |input| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(input))),
    },
    Codec { magic: b"\x28\xb5\x2f\xfd", open: zstd },
    // The skippable frame that `pzstd` puts first.
    Codec { magic: b"\x50\x2a\x4d\x18", open: zstd },
    Codec {
        magic: b"\xfd7zXZ\0",
        open: |input| Ok(Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input))),
    },
    Codec { magic: b"BZh", open: |input| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(input))) },
];

pub const MAGIC_LENGTH: u64 = 6;
/// Careless rotation compresses an archive again; nothing ordinary does so more often than this.
const MAX_LAYERS: usize = 4;

fn zstd(input: BufReader<Bytes>) -> io::Result<Bytes> {
    let mut decoder = zstd::Decoder::with_buffer(input)?;
    // Archives made with `--long` need a larger window than the decoder allows by default.
    decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
    Ok(Box::new(decoder))
}

fn codec(start: &[u8]) -> Option<&'static Codec> {
    CODECS.iter().find(|codec| start.starts_with(codec.magic))
}

pub fn is_archive(start: &[u8]) -> bool {
    codec(start).is_some()
}

/// Whether a file that starts so is parsed as it lies, with nothing to decode or strip.
pub fn is_plain(start: &[u8]) -> bool {
    let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    codec(start).is_none() && !marks.iter().any(|mark| start.starts_with(mark))
}

/// The text inside `input`, and whether it was compressed.
pub fn decode(mut input: Bytes) -> io::Result<(Bytes, bool)> {
    let mut layers = 0;
    while layers < MAX_LAYERS {
        let mut start = Vec::new();
        let read = input.by_ref().take(MAGIC_LENGTH).read_to_end(&mut start);
        read.map_err(|error| io::Error::other(describe(&error, layers > 0)))?;
        let codec = codec(&start);
        input = Box::new(Cursor::new(start).chain(input));
        let Some(codec) = codec else { break };
        input = (codec.open)(BufReader::with_capacity(128 << 10, input))?;
        layers += 1;
    }
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    Ok((Box::new(text), layers > 0))
}

/// Words an error in reading for the user.
pub fn describe(error: &io::Error, is_compressed: bool) -> String {
    let trouble =
        if is_compressed { "the archive is cut short or corrupt" } else { "reading failed" };
    format!("{trouble} ({error})")
}
