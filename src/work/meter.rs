//! How much memory a task uses, counted by the allocator of the programs that run tasks.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// The system's allocator, with a count for each thread.
pub struct Metered;

thread_local! {
    /// Bytes in use, and the most since the last [`reset`]. Freeing another thread's bytes can take them below zero.
    static COUNTS: Cell<[i64; 2]> = const { Cell::new([0; 2]) };
}

fn count(bytes: i64) {
    let [now, most] = COUNTS.get();
    COUNTS.set([now + bytes, most.max(now + bytes)]);
}

pub fn reset() {
    COUNTS.set([0; 2]);
}

/// The most bytes that this thread has held at once, beyond what it held at the last [`reset`].
pub fn peak() -> u64 {
    COUNTS.get()[1] as u64
}

// SAFETY: every request is passed on unchanged.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as i64 - layout.size() as i64);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as i64));
        unsafe { System.dealloc(pointer, layout) }
    }
}
