//! The cost of an empty drain, and the rate of requests from another thread, beside the mutex design.
//! It prints JSON. docs/performance.md has the method.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::mpsc::{channel, sync_channel, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use tickferry::{DrainSite, Ticket};

const IN_FLIGHT: usize = 256;
const REQUESTS: usize = 40_000;
const DRAINS: usize = 2_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);

trait Design: Sync {
    type Pending;
    fn request(&'static self, value: usize) -> Self::Pending;
    fn result(pending: Self::Pending) -> usize;
    fn drain(&'static self);
}

type Job = Box<dyn FnOnce() -> bool + Send>;

#[repr(align(64))]
struct Apart<T>(T);

/// The usual hand-made queue, with what a mod needs of it: a cap, counters, a guard against re-entry, and no job run
/// after its caller has given up. As mods have it, a reply has a channel of the unbounded kind and each drain takes the
/// list away. `TUNED` has a channel for one value, and two lists that keep their memory.
struct MutexQueue<const TUNED: bool> {
    calls: Apart<AtomicU64>,
    drained: AtomicUsize,
    running: Mutex<Vec<Job>>,
    size: Apart<AtomicUsize>,
    jobs: Apart<Mutex<Vec<Job>>>,
}

impl<const TUNED: bool> MutexQueue<TUNED> {
    const fn new() -> Self {
        Self {
            calls: Apart(AtomicU64::new(0)),
            drained: AtomicUsize::new(0),
            running: Mutex::new(Vec::new()),
            size: Apart(AtomicUsize::new(0)),
            jobs: Apart(Mutex::new(Vec::new())),
        }
    }
}

impl<const TUNED: bool> Design for MutexQueue<TUNED> {
    type Pending = (Receiver<usize>, Arc<AtomicBool>);

    fn request(&'static self, value: usize) -> Self::Pending {
        let given_up = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&given_up);
        let wanted = move || !seen.load(Acquire);
        let (job, answer): (Job, _) = if TUNED {
            let (reply, answer) = sync_channel(1);
            (Box::new(move || wanted() && reply.send(value * 2).is_ok()), answer)
        } else {
            let (reply, answer) = channel();
            (Box::new(move || wanted() && reply.send(value * 2).is_ok()), answer)
        };
        let mut jobs = self.jobs.0.lock().unwrap();
        assert!(jobs.len() < 1024);
        jobs.push(job);
        self.size.0.store(jobs.len(), Release);
        (answer, given_up)
    }

    fn result((answer, given_up): Self::Pending) -> usize {
        answer.recv_timeout(TIMEOUT).unwrap_or_else(|_| {
            given_up.store(true, Release);
            usize::MAX
        })
    }

    #[inline]
    fn drain(&'static self) {
        self.calls.0.fetch_add(1, Relaxed);
        if self.size.0.load(Acquire) == 0 {
            return;
        }
        if let Ok(mut running) = self.running.try_lock() {
            let mut jobs = self.jobs.0.lock().unwrap();
            std::mem::swap(&mut *running, &mut *jobs);
            self.size.0.store(0, Relaxed);
            drop(jobs);
            self.drained.fetch_add(running.drain(..).map(|job| usize::from(job())).sum(), Relaxed);
            if !TUNED {
                *running = Vec::new();
            }
        }
    }
}

impl Design for DrainSite {
    type Pending = Ticket<usize>;

    fn request(&'static self, value: usize) -> Self::Pending {
        self.post(move || value * 2, TIMEOUT)
    }

    fn result(ticket: Self::Pending) -> usize {
        ticket.wait().unwrap_or(usize::MAX)
    }

    #[inline]
    fn drain(&'static self) {
        DrainSite::drain(self);
    }
}

/// The game thread spins, so a producer that the system put on its core would measure only the time slice.
#[cfg(target_os = "linux")]
fn pin(to_last_core: bool) {
    extern "C" {
        fn sched_getaffinity(thread: i32, size: usize, cores: *mut [u64; 16]) -> i32;
        fn sched_setaffinity(thread: i32, size: usize, cores: *const [u64; 16]) -> i32;
    }
    let (mut allowed, mut only) = ([0; 16], [0; 16]);
    // SAFETY: each set has the size that is given. The main thread is never pinned, so it has the process's cores.
    unsafe { sched_getaffinity(std::process::id() as i32, 128, &mut allowed) };
    let mut cores = (0..1024).filter(|core| allowed[core / 64] >> (core % 64) & 1 == 1);
    let core = if to_last_core { cores.next_back() } else { cores.next() }.expect("no core is allowed");
    only[core / 64] = 1 << (core % 64);
    unsafe { sched_setaffinity(0, 128, &only) };
}

#[cfg(not(target_os = "linux"))]
fn pin(_to_last_core: bool) {}

/// Nanoseconds for an empty drain, and requests a second.
fn measure<D: Design>(design: &'static D) -> [f64; 2] {
    let began = Instant::now();
    for _ in 0..DRAINS {
        design.drain();
    }
    let empty = began.elapsed().as_secs_f64() * 1e9 / DRAINS as f64;

    let producer = thread::spawn(move || {
        pin(true);
        let mut pending = VecDeque::with_capacity(IN_FLIGHT);
        let began = Instant::now();
        for number in 0..REQUESTS + IN_FLIGHT {
            if let Some(earlier) = number.checked_sub(IN_FLIGHT) {
                assert_eq!(D::result(pending.pop_front().unwrap()), earlier * 2);
            }
            if number < REQUESTS {
                pending.push_back(design.request(number));
            }
        }
        REQUESTS as f64 / began.elapsed().as_secs_f64()
    });
    while !producer.is_finished() {
        design.drain();
    }
    [empty, producer.join().unwrap()]
}

fn main() {
    static MUTEX: MutexQueue<false> = MutexQueue::new();
    static TUNED: MutexQueue<true> = MutexQueue::new();
    static LIBRARY: DrainSite = DrainSite::new();
    let game = thread::spawn(|| {
        pin(false);
        [(); 41].map(|()| [measure(&MUTEX), measure(&TUNED), measure(&LIBRARY)])
    });
    let rounds = game.join().unwrap();
    let median = |design: usize, figure: usize| {
        let mut values = rounds.map(|round| round[design][figure]);
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let designs = ["mutex", "mutex_tuned", "tickferry"].iter().enumerate().map(|(design, name)| {
        format!(r#""{name}": {{"empty_ns": {}, "requests_per_s": {}}}"#, median(design, 0), median(design, 1))
    });
    println!(r#"{{"designs": {{{}}}}}"#, designs.collect::<Vec<_>>().join(", "));
}
