#![allow(dead_code)] // each test program uses a part

use std::future::Future;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{channel, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

/// Far longer than anything should take, so that a failure ends.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::yield_now();
    }
}

/// Counts how often its tokens have been dropped.
#[derive(Default)]
pub struct Drops(Arc<AtomicUsize>);
pub struct Token(Arc<AtomicUsize>);

impl Drops {
    pub fn token(&self) -> Token {
        Token(Arc::clone(&self.0))
    }

    pub fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl Token {
    /// Makes a closure capture it.
    pub fn hold(&self) {}
}

impl Drop for Token {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

struct Bell(Mutex<Sender<()>>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let _ = self.0.lock().unwrap().send(());
    }
}

/// An executor's side of one future.
pub struct Task {
    waker: Waker,
    pub woken: Receiver<()>,
}

impl Default for Task {
    fn default() -> Self {
        let (bell, woken) = channel();
        Self { waker: Arc::new(Bell(Mutex::new(bell))).into(), woken }
    }
}

impl Task {
    pub fn poll<F: Future + Unpin>(&self, future: &mut F) -> Poll<F::Output> {
        Pin::new(future).poll(&mut Context::from_waker(&self.waker))
    }

    /// It polls only when it has been woken.
    pub fn finish<F: Future + Unpin>(&self, mut future: F) -> F::Output {
        loop {
            self.woken.recv_timeout(PATIENCE).expect("nothing woke the task");
            if let Poll::Ready(output) = self.poll(&mut future) {
                return output;
            }
        }
    }
}
