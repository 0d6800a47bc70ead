//! What a ticket's value comes from: a posted closure, or a handler's reply.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::Arc;

use crate::callback::{bytes_at, contain};
use crate::ffi;

pub(crate) trait Source<T>: Send + Sync {
    /// The value, if it is known to be there without asking the library.
    fn take_value(&self) -> Option<T> {
        None
    }

    /// The value of a job that is done.
    fn take_reply(&self, reply: &ffi::Reply) -> Option<T>;

    /// The whole message, which the library's copy may not be.
    fn take_panic(&self) -> Option<String> {
        None
    }
}

pub(crate) struct ReplyBytes;

impl Source<Vec<u8>> for ReplyBytes {
    fn take_reply(&self, reply: &ffi::Reply) -> Option<Vec<u8>> {
        // SAFETY: a reply's bytes last as long as its ticket.
        (reply.has_data != 0).then(|| unsafe { bytes_at(reply.data, reply.data_size) }.to_vec())
    }
}

/// A posted closure, and what came of it. The ticket and the library each hold a reference.
pub(crate) struct Job<F, T> {
    /// Only `run` and then `free` touch it.
    closure: UnsafeCell<Option<F>>,
    /// `run` writes it before it sets `holds`, and whoever clears `holds` takes it.
    result: UnsafeCell<Option<Result<T, String>>>,
    holds: AtomicU8,
}

const NOTHING: u8 = 0;
const VALUE: u8 = 1;
const PANIC: u8 = 2;

// SAFETY: each cell belongs to one thread at a time, as its comment says.
unsafe impl<F: Send, T: Send> Sync for Job<F, T> {}

impl<F: FnOnce() -> T, T> Job<F, T> {
    pub(crate) fn new(closure: F) -> Arc<Self> {
        Arc::new(Self { closure: Some(closure).into(), result: None.into(), holds: NOTHING.into() })
    }

    pub(crate) unsafe extern "C" fn run(context: ffi::Context, _call: ffi::Call) -> i32 {
        // SAFETY: the library's reference lasts until `free`, and it runs a job at most once.
        let job = unsafe { &*context.cast::<Self>() };
        let result = unsafe { (*job.closure.get()).take() }.map_or(Err(String::new()), contain);
        let (holds, code) = if result.is_ok() { (VALUE, 0) } else { (PANIC, ffi::FAILED) };
        unsafe { *job.result.get() = Some(result) };
        job.holds.store(holds, Ordering::Release);
        code
    }

    /// A closure that never ran is dropped now, and not when its ticket is.
    pub(crate) unsafe extern "C" fn free(context: ffi::Context) {
        // SAFETY: this takes back the library's reference, once `run` has returned or will never be called.
        let job = unsafe { Arc::from_raw(context.cast::<Self>()) };
        let _ = contain(move || drop(unsafe { (*job.closure.get()).take() }));
    }

    fn take(&self, held: u8) -> Option<Result<T, String>> {
        self.holds.compare_exchange(held, NOTHING, Ordering::Acquire, Ordering::Relaxed).ok()?;
        // SAFETY: this thread has cleared `holds`.
        unsafe { (*self.result.get()).take() }
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Source<T> for Job<F, T> {
    fn take_value(&self) -> Option<T> {
        self.take(VALUE)?.ok()
    }

    fn take_reply(&self, _reply: &ffi::Reply) -> Option<T> {
        self.take_value()
    }

    fn take_panic(&self) -> Option<String> {
        self.take(PANIC)?.err()
    }
}
