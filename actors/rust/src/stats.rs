//! A site's counters.

use std::time::Duration;

use crate::callback::text_at;
use crate::{ffi, Queue};

/// A site's counters. Each submission counts once, under its first outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Drains, the empty ones too.
    pub drain_calls: u64,
    /// Drains off the game thread that found work waiting.
    pub wrong_thread_drains: u64,
    /// Jobs run, and packets and events delivered.
    pub drained: u64,
    /// Spent in the drains that did something.
    pub drain_time: Duration,
    /// Jobs and requests, the refused ones too.
    pub submitted: u64,
    /// Those that ran and replied.
    pub done: u64,
    /// Those that failed or panicked.
    pub failed: u64,
    /// Those that were refused because the queue was full.
    pub full: u64,
    /// Those whose site closed first.
    pub closed: u64,
    /// Those that were cancelled, or whose owner was revoked.
    pub cancelled: u64,
    /// Those whose deadline came before they started.
    pub timed_out: u64,
    /// Those whose deadline came after they started.
    pub still_running: u64,
    /// Those that the game thread waited for.
    pub would_deadlock: u64,
    /// Those whose name had no handler.
    pub no_handler: u64,
    /// Those whose promise was dropped.
    pub dropped: u64,
    /// Retries that a key answered. They are not submissions.
    pub replayed: u64,
    /// Idempotency keys that are remembered now.
    pub keys: u64,
    /// What those take, with their messages and replies.
    pub key_bytes: u64,
    /// Promises that handlers have kept and not answered.
    pub deferred: u64,
    /// C++ coroutines that have not ended.
    pub tasks: u64,
    /// Those that ended with an exception.
    pub tasks_failed: u64,
    /// Jobs that are waiting now.
    pub depth: u64,
    /// Their sizes.
    pub depth_bytes: u64,
    /// The most that ever waited.
    pub peak_depth: u64,
    /// How long the oldest has waited.
    pub oldest_wait: Duration,
    /// How long the job that [`Queue::running`] names has run.
    pub running_for: Duration,
}

/// A distribution since the site was made. Percentiles are rounded up, by at most a quarter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Timing {
    pub p50: Duration,
    pub p99: Duration,
    pub max: Duration,
    pub total: Duration,
}

/// The runs of one handler, or of the posts with one name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HandlerStats {
    /// As the inspector shows it.
    pub name: String,
    /// How often it has run.
    pub runs: u64,
    /// From submission to start.
    pub wait: Timing,
    /// From start to return.
    pub run: Timing,
}

fn time(nanoseconds: i64) -> Duration {
    Duration::from_nanos(nanoseconds.try_into().unwrap_or(0))
}

fn timing(times: [i64; 4]) -> Timing {
    let [p50, p99, max, total] = times.map(time);
    Timing { p50, p99, max, total }
}

impl Queue {
    fn site_stats(&self) -> ffi::SiteStats {
        let mut stats = ffi::SiteStats::default();
        // SAFETY: the handle is live.
        unsafe { ffi::tickferry_site_get_stats(self.site, &mut stats) };
        stats
    }

    /// The counters. While the site is busy they are not all from one instant.
    pub fn stats(&self) -> Stats {
        let stats = self.site_stats();
        let [done, failed, full, closed, cancelled, timed_out, still_running, would_deadlock, no_handler, dropped, ..] =
            stats.outcomes;
        Stats {
            drain_calls: stats.drain_calls,
            wrong_thread_drains: stats.wrong_thread_drains,
            drained: stats.drained,
            drain_time: time(stats.drain_time),
            submitted: stats.submitted,
            done,
            failed,
            full,
            closed,
            cancelled,
            timed_out,
            still_running,
            would_deadlock,
            no_handler,
            dropped,
            replayed: stats.replayed,
            keys: stats.keys,
            key_bytes: stats.key_bytes,
            deferred: stats.deferred,
            tasks: stats.tasks,
            tasks_failed: stats.tasks_failed,
            depth: stats.depth,
            depth_bytes: stats.depth_bytes,
            peak_depth: stats.peak_depth,
            oldest_wait: time(stats.oldest_wait),
            running_for: time(stats.running_for),
        }
    }

    /// The name of the job that the game thread is in now.
    pub fn running(&self) -> Option<String> {
        let stats = self.site_stats();
        // SAFETY: the name ends with a zero.
        let name = unsafe { text_at(stats.running.as_ptr()) };
        (!name.is_empty()).then(|| name.into_owned())
    }

    /// The counters of each handler, and of each name of posts.
    pub fn handler_stats(&self) -> Vec<HandlerStats> {
        unsafe extern "C" fn add(context: ffi::Context, stats: &ffi::HandlerStats) {
            let (all, name) = unsafe { (&mut *context.cast::<Vec<HandlerStats>>(), text_at(stats.name).into_owned()) };
            all.push(HandlerStats { name, runs: stats.runs, wait: timing(stats.wait), run: timing(stats.run) });
        }
        let mut all: Vec<HandlerStats> = Vec::new();
        // SAFETY: the handle is live, and `add` is called only until this returns.
        unsafe { ffi::tickferry_site_visit_handler_stats(self.site, add, std::ptr::addr_of_mut!(all).cast()) };
        all
    }
}
