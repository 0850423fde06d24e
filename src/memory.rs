//! Hints that make memory faster to reach. They change no result.

pub const CACHE_LINE: usize = 64;

/// Asks the processor for `value` ahead of its use.
#[inline]
pub fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        prefetch_line(start.wrapping_add(line * CACHE_LINE));
    }
    if size_of::<T>() > align_of::<T>() {
        prefetch_line(start.wrapping_add(size_of::<T>() - 1));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
pub fn prefetch_line(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has this instruction, and no address makes it fault.
    unsafe { _mm_prefetch(address.cast(), _MM_HINT_T0) }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch_line(_: *const u8) {}

/// Makes room for `additional` items. A large list asks for huge pages, since with small ones a
/// read at a random place waits for the page tables as well as for the item.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) {
    if items.capacity() - items.len() < additional {
        items.reserve(additional);
        use_huge_pages(items.as_mut_ptr().cast(), items.capacity() * size_of::<T>());
    }
}

#[cfg(target_os = "linux")]
#[cold]
fn use_huge_pages(start: *mut u8, length: usize) {
    const PAGE: usize = 4096;
    if length >= 4 << 20 {
        let before = start.addr() % PAGE;
        // SAFETY: this advice changes neither the contents of memory nor who may use it.
        unsafe {
            libc::madvise(start.wrapping_sub(before).cast(), before + length, libc::MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
fn use_huge_pages(_: *mut u8, _: usize) {}
