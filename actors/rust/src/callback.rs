//! What every callback from C needs. No panic may unwind into C.

use std::any::Any;
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::CStr;
use std::os::raw::c_char;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, slice};

use crate::error::c_message;
use crate::ffi;

thread_local! {
    // It has no destructor, which would keep a cdylib loaded.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Whether the library has called this thread's current code.
pub fn is_inside() -> bool {
    DEPTH.with(Cell::get) != 0
}

/// Runs a host's code, and gives a panic's message.
pub fn contain<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    DEPTH.with(|depth| depth.set(depth.get() + 1));
    let result = catch_unwind(AssertUnwindSafe(body)).map_err(message_of);
    DEPTH.with(|depth| depth.set(depth.get() - 1));
    result
}

#[cold]
fn message_of(panic: Box<dyn Any + Send>) -> String {
    let message = match (panic.downcast_ref::<&str>(), panic.downcast_ref::<String>()) {
        (Some(text), _) => text,
        (_, Some(text)) => text.as_str(),
        _ => "a panic whose payload is not text",
    }
    .to_owned();
    // Dropping the payload may panic too.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(panic))).map_err(mem::forget);
    message
}

/// The body of a callback that can fail, as its result for C.
pub fn fallible(body: impl FnOnce() -> Result<i32, String>) -> i32 {
    match contain(body) {
        Ok(Ok(result)) => result,
        // SAFETY: the text is copied.
        Ok(Err(message)) | Err(message) => unsafe { ffi::tickferry_fail(c_message(&message).as_ptr()) },
    }
}

/// Gives a value to C, which calls the function exactly once to drop it.
pub fn hand_over<T>(value: T) -> (ffi::Context, ffi::Free) {
    unsafe extern "C" fn free<T>(context: ffi::Context) {
        // SAFETY: this is the box that was made below.
        let _ = contain(|| drop(unsafe { Box::from_raw(context.cast::<T>()) }));
    }
    (Box::into_raw(Box::new(value)).cast(), Some(free::<T>))
}

/// # Safety
/// `context` is from `hand_over::<T>`, and is not freed during `'a`.
pub unsafe fn value_at<'a, T>(context: ffi::Context) -> &'a T {
    unsafe { &*context.cast() }
}

/// # Safety
/// `data` is `size` bytes that last for `'a`, or `size` is 0.
pub unsafe fn bytes_at<'a>(data: *const u8, size: usize) -> &'a [u8] {
    if size == 0 {
        &[]
    } else {
        unsafe { slice::from_raw_parts(data, size) }
    }
}

/// # Safety
/// `text` ends with a zero, and lasts for `'a`.
pub unsafe fn text_at<'a>(text: *const c_char) -> Cow<'a, str> {
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

/// A panic under one of our locks has been reported as its job's error, and must not spoil the next job.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
