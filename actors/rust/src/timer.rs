//! Wakes awaited tickets at their deadlines, which a site cannot do, having no thread.
//! The thread starts with the first such ticket, so a program that only waits has none.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::callback::lock;
use crate::ticket::Signal;
use crate::Error;

struct Timer {
    /// By deadline, and then by the signal's address.
    alarms: BTreeMap<(Instant, usize), Arc<Signal>>,
    thread: JoinHandle<()>,
}

static TIMER: Mutex<Option<Timer>> = Mutex::new(None);

fn key(deadline: Instant, signal: &Arc<Signal>) -> (Instant, usize) {
    (deadline, Arc::as_ptr(signal) as usize)
}

pub(crate) fn ring_at(deadline: Instant, signal: &Arc<Signal>) -> Result<(), Error> {
    let mut guard = lock(&TIMER);
    let timer = match &mut *guard {
        Some(timer) => timer,
        stopped => {
            let thread = thread::Builder::new().name("tf-deadlines".into()).spawn(run);
            let thread = thread.map_err(|error| Error::System(format!("cannot start a thread: {error}")))?;
            stopped.insert(Timer { alarms: BTreeMap::new(), thread })
        }
    };
    if timer.alarms.keys().next().map_or(true, |(first, _)| deadline < *first) {
        timer.thread.thread().unpark();
    }
    timer.alarms.insert(key(deadline, signal), Arc::clone(signal));
    Ok(())
}

pub(crate) fn forget(deadline: Instant, signal: &Arc<Signal>) {
    if let Some(timer) = &mut *lock(&TIMER) {
        timer.alarms.remove(&key(deadline, signal));
    }
}

/// Joins the thread. A ticket that is polled afterwards starts it again.
pub(crate) fn stop() {
    let stopped = lock(&TIMER).take();
    if let Some(timer) = stopped {
        timer.thread.thread().unpark();
        let _ = timer.thread.join();
        timer.alarms.values().for_each(|signal| signal.ring());
    }
}

fn run() {
    loop {
        let mut guard = lock(&TIMER);
        let alarms = match &mut *guard {
            Some(timer) if timer.thread.thread().id() == thread::current().id() => &mut timer.alarms,
            _ => return,
        };
        let now = Instant::now();
        let first = alarms.keys().next().copied();
        let due = first.filter(|(deadline, _)| *deadline <= now).and_then(|key| alarms.remove(&key));
        drop(guard);
        match (due, first) {
            (Some(signal), _) => signal.ring(),
            (None, Some((deadline, _))) => thread::park_timeout(deadline - now),
            (None, None) => thread::park(),
        }
    }
}
