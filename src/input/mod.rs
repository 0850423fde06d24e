//! Turns files, folders, archives and pipes into blocks of whole records.

mod block;
mod decode;
mod discover;
mod excerpt;
mod fault;
mod mapped;
mod reader;
mod stream;

pub use decode::{MAGIC_LENGTH, is_archive};
pub use discover::{Found, Log, discover};
pub use excerpt::{Excerpt, Tap};
pub use reader::{HEAD, Piece, Reader};

/// The longest line that is read. A longer one is unreadable, and is never held whole.
pub const MAX_LINE: usize = 1 << 20;
/// The most threads that may read at once.
pub const MAX_THREADS: usize = 256;
