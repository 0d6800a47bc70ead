use std::future::Future;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::callback::{bytes_at, contain, hand_over, lock};
use crate::error::check;
use crate::{ffi, timer, Error};

/// A posted closure, and then what came of it. The ticket and the library each hold a reference.
pub(crate) struct Job<F, T>(Mutex<Stage<F, T>>);

enum Stage<F, T> {
    Waiting(F),
    Ended(Result<T, String>),
    Empty,
}

impl<F: FnOnce() -> T, T> Job<F, T> {
    pub(crate) fn new(closure: F) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Stage::Waiting(closure))))
    }

    fn replace(&self, next: Stage<F, T>) -> Stage<F, T> {
        mem::replace(&mut lock(&self.0), next)
    }

    pub(crate) unsafe extern "C" fn run(context: ffi::Context, _call: ffi::Call) -> i32 {
        // SAFETY: the library's reference lasts until `free`.
        let job = unsafe { &*context.cast::<Self>() };
        let result = match job.replace(Stage::Empty) {
            Stage::Waiting(closure) => contain(closure),
            _ => Err(String::new()),
        };
        let code = if result.is_ok() { 0 } else { ffi::FAILED };
        job.replace(Stage::Ended(result));
        code
    }

    /// A closure that never ran is dropped now, and not when its ticket is.
    pub(crate) unsafe extern "C" fn free(context: ffi::Context) {
        // SAFETY: this takes back the library's reference.
        let job = unsafe { Arc::from_raw(context.cast::<Self>()) };
        let _ = contain(move || {
            let never_ran = matches!(*lock(&job.0), Stage::Waiting(_));
            if never_ran {
                job.replace(Stage::Empty);
            }
        });
    }
}

/// Where a ticket finds the value of a job that has ended.
trait Source<T>: Send + Sync {
    /// An error is a panic's whole message.
    fn take(&self, reply: &ffi::Reply) -> Option<Result<T, String>>;
}

impl<F: FnOnce() -> T + Send, T: Send> Source<T> for Job<F, T> {
    fn take(&self, _reply: &ffi::Reply) -> Option<Result<T, String>> {
        match self.replace(Stage::Empty) {
            Stage::Ended(result) => Some(result),
            _ => None,
        }
    }
}

struct ReplyBytes;

impl Source<Vec<u8>> for ReplyBytes {
    fn take(&self, reply: &ffi::Reply) -> Option<Result<Vec<u8>, String>> {
        // SAFETY: a reply's bytes last as long as its ticket.
        (reply.has_data != 0).then(|| Ok(unsafe { bytes_at(reply.data, reply.data_size) }.to_vec()))
    }
}

/// The caller's end of one job. Wait for it, or `await` it on any executor: either ends by the job's deadline.
///
/// Dropping it does not cancel the job.
pub struct Ticket<T> {
    handle: ffi::Handle,
    source: Result<Arc<dyn Source<T>>, Error>,
    deadline: Option<Instant>,
    // These two are set by a poll.
    signal: Option<Arc<Signal>>,
    alarm: Option<Instant>,
}

/// Wakes the task that polled last. The timer and the job's continuation both ring it.
#[derive(Default)]
pub(crate) struct Signal {
    waker: Mutex<Option<Waker>>,
    continuation_gone: AtomicBool,
}

impl Signal {
    pub(crate) fn ring(&self) {
        let waker = lock(&self.waker).take();
        if let Some(waker) = waker {
            let _ = contain(|| waker.wake());
        }
    }
}

/// A continuation is dropped whether it was called or, as with a revoked owner, not.
struct RingWhenDropped(Arc<Signal>);

impl Drop for RingWhenDropped {
    fn drop(&mut self) {
        self.0.continuation_gone.store(true, Ordering::SeqCst);
        self.0.ring();
    }
}

impl Ticket<Vec<u8>> {
    pub(crate) fn for_request(timeout: Duration, submit: impl FnOnce(&mut ffi::Handle) -> i32) -> Self {
        Self::submitted(Arc::new(ReplyBytes), timeout, submit)
    }
}

impl<T> Ticket<T> {
    pub(crate) fn for_job<F>(
        job: Arc<Job<F, T>>,
        timeout: Duration,
        submit: impl FnOnce(&mut ffi::Handle) -> i32,
    ) -> Self
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        Self::submitted(job, timeout, submit)
    }

    fn submitted(source: Arc<dyn Source<T>>, timeout: Duration, submit: impl FnOnce(&mut ffi::Handle) -> i32) -> Self {
        let mut handle = ffi::Handle::default();
        let source = check(submit(&mut handle)).map(|_| source);
        Self { handle, source, deadline: Instant::now().checked_add(timeout), signal: None, alarm: None }
    }

    pub(crate) fn refused(error: Error) -> Self {
        Self { handle: ffi::Handle::default(), source: Err(error), deadline: None, signal: None, alarm: None }
    }

    /// Blocks until the job ends or its deadline comes. On the game thread it does not block, but withdraws the job.
    pub fn wait(self) -> Result<T, Error> {
        self.wait_late(Duration::ZERO)
    }

    /// As [`wait`](Self::wait), but a job that has started gets at least `patience` from now to finish.
    pub fn wait_late(self, patience: Duration) -> Result<T, Error> {
        // The game thread wrote the value, which can be on its way while the library fetches its own part.
        #[cfg(target_arch = "x86_64")]
        if let Ok(source) = &self.source {
            use std::arch::x86_64::{_mm_prefetch, _MM_HINT_ET0};
            // SAFETY: a prefetch reads nothing.
            unsafe { _mm_prefetch(Arc::as_ptr(source).cast(), _MM_HINT_ET0) };
        }
        let mut reply = ffi::Reply::default();
        // SAFETY: the handle is live, or null.
        let waited = check(unsafe { ffi::tickferry_ticket_wait(self.handle, ffi::nanoseconds(patience), &mut reply) });
        self.result(waited.map(|_| &reply))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        // SAFETY: the handle is live, or null.
        unsafe { ffi::tickferry_ticket_poll(self.handle, &mut ffi::Reply::default()) != 0 }
    }

    /// True if this call ended the job before it started.
    pub fn cancel(&self) -> bool {
        // SAFETY: the handle is live, or null.
        unsafe { ffi::tickferry_ticket_cancel(self.handle) == 1 }
    }

    fn result(&self, reply: Result<&ffi::Reply, Error>) -> Result<T, Error> {
        let source = self.source.as_ref().map_err(Error::clone)?;
        let reply = reply?;
        match Error::of_reply(reply) {
            None => source.take(reply).and_then(Result::ok).ok_or(Error::Dropped),
            Some(Error::Failed(text)) => Err(Error::Failed(source.take(reply).and_then(Result::err).unwrap_or(text))),
            Some(error) => Err(error),
        }
    }

    fn finished(&self) -> Option<Result<T, Error>> {
        let mut reply = ffi::Reply::default();
        // SAFETY: the handle is live, or null.
        let ready = check(unsafe { ffi::tickferry_ticket_poll(self.handle, &mut reply) });
        (ready != Ok(0)).then(|| self.result(ready.map(|_| &reply)))
    }

    /// Arranges for `waker` to be woken when the job ends, and at its deadline.
    fn watch(&mut self, waker: &Waker) -> Result<(), Error> {
        let is_first = self.signal.is_none();
        let signal = self.signal.get_or_insert_with(Arc::default);
        let waker = waker.clone();
        let earlier = lock(&signal.waker).replace(waker);
        drop(earlier);
        if is_first {
            let (context, free) = hand_over(RingWhenDropped(Arc::clone(signal)));
            // SAFETY: the handle is live, and the signal may be rung on any thread.
            check(unsafe { ffi::tickferry_ticket_then(self.handle, 0, None, context, free) })?;
        }
        // A revocation takes the continuation from a job that is still running, so then we must look again.
        let soon = signal.continuation_gone.load(Ordering::SeqCst).then(|| Instant::now() + Duration::from_millis(1));
        let earlier = mem::replace(&mut self.alarm, soon.or(self.deadline));
        if let Some(earlier) = earlier {
            timer::forget(earlier, signal);
        }
        self.alarm.map_or(Ok(()), |alarm| timer::ring_at(alarm, signal))
    }
}

impl<T> Future for Ticket<T> {
    type Output = Result<T, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let ticket = self.get_mut();
        let result = ticket.finished().or_else(|| match ticket.watch(context.waker()) {
            Ok(()) => ticket.finished(), // it may have ended before the waker was in place
            Err(error) => Some(Err(error)),
        });
        result.map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Drop for Ticket<T> {
    fn drop(&mut self) {
        if let Some(signal) = &self.signal {
            if let Some(alarm) = self.alarm {
                timer::forget(alarm, signal);
            }
            let waker = lock(&signal.waker).take();
            drop(waker);
        }
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_ticket_release(self.handle) };
    }
}
