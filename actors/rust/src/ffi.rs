//! The drain queue's part of `tickferry/tickferry.h`, which says what each of these means.

use std::ffi::c_void;
use std::mem;
use std::os::raw::c_char;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

/// A handle of any type. It is a number, which the library checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

pub type Context = *mut c_void;
pub type Free = Option<unsafe extern "C" fn(Context)>;
pub type Call = *mut c_void;

pub const FAILED: i32 = -1;
pub const WRONG_THREAD: i32 = -4;
pub const BAD_CONFIG: i32 = -6;
pub const NO_MEMORY: i32 = -7;

pub fn nanoseconds(time: Duration) -> i64 {
    i64::try_from(time.as_nanos()).unwrap_or(i64::MAX)
}

/// Declares structs that begin with their size, and whose other fields are valid as zeros.
macro_rules! sized_structs {
    ($($name:ident { $($field:ident: $kind:ty),* $(,)? })*) => {$(
        #[repr(C)]
        pub struct $name {
            pub size: usize,
            $(pub $field: $kind),*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an optional function.
                Self { size: mem::size_of::<Self>(), ..unsafe { mem::zeroed() } }
            }
        }
    )*};
}
#[cfg(feature = "runtime")]
pub(crate) use sized_structs;

#[repr(C)]
pub struct Gate {
    pub attention: AtomicBool,
    pub empty_drains: AtomicU64,
}

sized_structs! {
    SiteOptions {
        capacity: usize, capacity_bytes: usize, budget: i64, max_keys: usize, key_lifetime: i64, gate: *const Gate,
        max_key_bytes: usize, max_deferred: usize,
    }
    DrainResult { reentered: i32, peak: usize, drained: usize, left: usize }
    SiteStats {
        drain_calls: u64, wrong_thread_drains: u64, drained: u64, drain_time: i64, submitted: u64, replayed: u64,
        depth: u64, depth_bytes: u64, peak_depth: u64, oldest_wait: i64, outcomes: [u64; 16],
        keys: u64, key_bytes: u64, deferred: u64, tasks: u64, tasks_failed: u64, running_for: i64,
        running: [c_char; 264],
    }
    HandlerStats { name: *const c_char, runs: u64, wait: [i64; 4], run: [i64; 4] }
    Reply { outcome: i32, started: i32, has_data: i32, error: *const c_char, data: *const u8, data_size: usize }
    RequestOptions { owner: Handle, extra_bytes: usize, key: *const c_char, fingerprint: u64, name: *const c_char }
}

extern "C" {
    pub fn tickferry_error_message() -> *const c_char;
    pub fn tickferry_fail(message: *const c_char) -> i32;

    pub fn tickferry_site_create(options: &SiteOptions, site: &mut Handle) -> i32;
    #[cfg(feature = "runtime")]
    pub fn tickferry_site_destroy(site: Handle) -> i32;
    pub fn tickferry_site_drain(site: Handle, budget: i64, result: &mut DrainResult) -> i32;
    pub fn tickferry_site_bind(site: Handle) -> i32;
    pub fn tickferry_site_on_wake(site: Handle, wake: Free, context: Context, free: Free) -> i32;
    pub fn tickferry_site_close(site: Handle) -> i32;
    pub fn tickferry_site_reopen(site: Handle) -> i32;
    pub fn tickferry_site_on_game_thread(site: Handle) -> i32;
    pub fn tickferry_site_is_draining(site: Handle) -> i32;
    pub fn tickferry_site_get_stats(site: Handle, stats: &mut SiteStats) -> i32;
    pub fn tickferry_site_visit_handler_stats(
        site: Handle,
        visit: unsafe extern "C" fn(Context, &HandlerStats),
        context: Context,
    ) -> i32;

    pub fn tickferry_owner_create(site: Handle, owner: &mut Handle) -> i32;
    pub fn tickferry_owner_revoke(owner: Handle) -> i32;
    pub fn tickferry_owner_destroy(owner: Handle) -> i32;

    pub fn tickferry_post(
        site: Handle,
        job: unsafe extern "C" fn(Context, Call) -> i32,
        context: Context,
        free: Free,
        timeout: i64,
        options: &RequestOptions,
        ticket: &mut Handle,
    ) -> i32;
    pub fn tickferry_handle(
        site: Handle,
        owner: Handle,
        name: *const c_char,
        handler: unsafe extern "C" fn(Context, *const u8, usize, Call) -> i32,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_request(
        site: Handle,
        name: *const c_char,
        data: *const u8,
        size: usize,
        timeout: i64,
        options: &RequestOptions,
        ticket: &mut Handle,
    ) -> i32;

    pub fn tickferry_call_defer(call: Call, promise: &mut Handle) -> i32;
    pub fn tickferry_promise_fulfil(promise: Handle, data: *const u8, size: usize) -> i32;
    pub fn tickferry_promise_fail(promise: Handle, error: *const c_char) -> i32;
    pub fn tickferry_promise_release(promise: Handle) -> i32;

    pub fn tickferry_ticket_wait(ticket: Handle, patience: i64, reply: &mut Reply) -> i32;
    pub fn tickferry_ticket_poll(ticket: Handle, reply: &mut Reply) -> i32;
    pub fn tickferry_ticket_time_left(ticket: Handle, time: &mut i64) -> i32;
    pub fn tickferry_ticket_cancel(ticket: Handle) -> i32;
    pub fn tickferry_ticket_then(
        ticket: Handle,
        on_game_thread: i32,
        continuation: Option<unsafe extern "C" fn(Context, *const Reply)>,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_ticket_release(ticket: Handle) -> i32;
}
