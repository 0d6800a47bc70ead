use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::Mutex;
use std::time::Duration;

use crate::callback::lock;
use crate::error::check;
use crate::{ffi, shutdown, DrainResult, Error, Queue, Stats, Ticket};

/// A bounded queue of work for one game thread, which is whichever thread drains first.
///
/// It lives in a `static`, because the library writes to it in place. It starts no thread.
pub struct DrainSite {
    gate: OwnCacheLine<ffi::Gate>,
    capacity: usize,
    budget: Duration,
    // For these three, zero is the library's default.
    key_lifetime: Duration,
    max_key_bytes: usize,
    max_deferred: usize,
    handle: AtomicUsize, // made on first use
}

/// The game thread writes the gate in every drain, and other threads read the rest in every post.
#[repr(align(64))]
struct OwnCacheLine<T>(T);

impl DrainSite {
    /// A site for 1,024 waiting jobs, whose drain spends 2 ms.
    pub const fn new() -> Self {
        Self {
            gate: OwnCacheLine(ffi::Gate { attention: AtomicBool::new(true), empty_drains: AtomicU64::new(0) }),
            capacity: 1024,
            budget: Duration::from_millis(2),
            key_lifetime: Duration::ZERO,
            max_key_bytes: 0,
            max_deferred: 0,
            handle: AtomicUsize::new(0),
        }
    }

    /// A site for this many waiting jobs, which must not be 0. One more is refused with [`Error::Full`].
    pub const fn with_capacity(capacity: usize) -> Self {
        assert!(capacity != 0, "a site needs room for a job");
        Self { capacity, ..Self::new() }
    }

    /// Sets what [`drain`](Self::drain) spends. [`Duration::MAX`] runs all that is waiting.
    pub const fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// Sets how long [`Queue::request_once`] remembers a key after its job has ended: ten minutes by default.
    pub const fn key_lifetime(self, key_lifetime: Duration) -> Self {
        assert!(!key_lifetime.is_zero(), "a key must last for some time");
        Self { key_lifetime, ..self }
    }

    /// Sets what the keys may take with their messages and replies: 128 MiB by default. A new key is then refused
    /// with [`Error::Full`].
    pub const fn max_key_bytes(self, max_key_bytes: usize) -> Self {
        assert!(max_key_bytes != 0, "a site needs room for a key");
        Self { max_key_bytes, ..self }
    }

    /// Sets how many promises its handlers may keep unanswered: 65,536 by default. A request to a handler that keeps
    /// them is then refused with [`Error::Full`].
    pub const fn max_deferred(self, max_deferred: usize) -> Self {
        assert!(max_deferred != 0, "a site needs room for a promise");
        Self { max_deferred, ..self }
    }

    /// Runs what was waiting when it began, oldest first, until the budget is spent; at least one job runs.
    ///
    /// With nothing waiting it tests one flag and counts the call. From inside a job it runs nothing.
    #[inline]
    pub fn drain(&'static self) -> DrainResult {
        let gate = &self.gate.0;
        if gate.attention.load(Ordering::Relaxed) {
            return self.drain_waiting();
        }
        gate.empty_drains.store(gate.empty_drains.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
        DrainResult::default()
    }

    #[cold]
    fn drain_waiting(&'static self) -> DrainResult {
        let site = self.queue().site;
        // SAFETY: the handle is live for good.
        DrainResult::of(|result| unsafe { ffi::tickferry_site_drain(site, ffi::nanoseconds(self.budget), result) })
    }

    /// As [`Queue::post`].
    pub fn post<T, F>(&'static self, job: F, timeout: Duration) -> Ticket<T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.queue().post(job, timeout)
    }

    /// As [`Queue::post_named`].
    pub fn post_named<T, F>(&'static self, name: &str, job: F, timeout: Duration) -> Ticket<T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.queue().post_named(name, job, timeout)
    }

    /// As [`Queue::stats`].
    pub fn stats(&'static self) -> Stats {
        self.queue().stats()
    }

    /// Makes the calling thread the game thread. It fails while another is draining.
    pub fn bind(&'static self) -> Result<(), Error> {
        // SAFETY: the handle is live for good.
        check(unsafe { ffi::tickferry_site_bind(self.queue().site) }).map(drop)
    }

    /// The side of the site that any thread may use.
    #[inline]
    pub fn queue(&'static self) -> Queue {
        match self.handle.load(Ordering::Acquire) {
            0 => Queue::of(self.create()),
            handle => Queue::of(ffi::Handle(handle)),
        }
    }

    /// If memory has run out, the handle is null, and each call with it fails.
    #[cold]
    fn create(&'static self) -> ffi::Handle {
        static CREATING: Mutex<()> = Mutex::new(());
        let _alone = lock(&CREATING);
        let mut site = ffi::Handle(self.handle.load(Ordering::Acquire));
        let options = ffi::SiteOptions {
            capacity: self.capacity,
            key_lifetime: ffi::nanoseconds(self.key_lifetime),
            gate: &self.gate.0,
            max_key_bytes: self.max_key_bytes,
            max_deferred: self.max_deferred,
            ..Default::default()
        };
        // SAFETY: the gate is static.
        if site.0 == 0 && unsafe { ffi::tickferry_site_create(&options, &mut site) } == 0 {
            shutdown::remember_site(site);
            self.handle.store(site.0, Ordering::Release);
        }
        site
    }
}

impl Default for DrainSite {
    fn default() -> Self {
        Self::new()
    }
}
