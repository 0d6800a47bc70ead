use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use crate::callback::{contain, hand_over, value_at};
use crate::error::{c_name, check};
use crate::job::{Job, ReplyBytes};
use crate::{ffi, Error, Owner, Ticket};

/// What the library keeps of a job's name.
const LONGEST_NAME: usize = 128;

/// What one drain did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DrainResult {
    /// Jobs and batches that were waiting when it began.
    pub peak: usize,
    /// Jobs run, and packets and events delivered.
    pub drained: usize,
    /// What waits for the next drain.
    pub left: usize,
    /// It was called from inside a drain, and ran nothing.
    pub reentered: bool,
    /// It was called off the game thread with work waiting, and ran nothing.
    pub wrong_thread: bool,
}

impl DrainResult {
    pub(crate) fn of(drain: impl FnOnce(&mut ffi::DrainResult) -> i32) -> Self {
        let mut result = ffi::DrainResult::default();
        let wrong_thread = drain(&mut result) == ffi::WRONG_THREAD;
        let ffi::DrainResult { peak, drained, left, reentered, .. } = result;
        Self { peak, drained, left, reentered: reentered != 0, wrong_thread }
    }
}

/// The way into a site, for any thread. No call runs a job, or waits for one.
#[derive(Clone)]
pub struct Queue {
    pub(crate) site: ffi::Handle,
    pub(crate) owner: ffi::Handle,
    /// What the two handles need to stay live, if anything.
    pub(crate) keep: Option<Arc<dyn Send + Sync>>,
}

fn name_of<F>() -> &'static str {
    std::any::type_name::<F>().trim_end_matches("::{{closure}}")
}

impl Queue {
    #[inline]
    pub(crate) fn of(site: ffi::Handle) -> Self {
        Self { site, owner: ffi::Handle::default(), keep: None }
    }

    /// Runs `job` in a later drain, unless it has not started within `timeout`. A panic becomes [`Error::Failed`].
    /// The inspector and [`handler_stats`](Self::handler_stats) show it under the name of the function that it is
    /// written in, such as `my_mod::heal`.
    ///
    /// A job can outlive the wait for it, so it cannot borrow, and it must be [`Send`]:
    ///
    /// ```compile_fail,E0277
    /// # static SITE: tickferry::DrainSite = tickferry::DrainSite::new();
    /// let counted = std::rc::Rc::new(7);
    /// SITE.post(move || *counted, std::time::Duration::MAX);
    /// ```
    pub fn post<T, F>(&self, job: F, timeout: Duration) -> Ticket<T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.post_named(name_of::<F>(), job, timeout)
    }

    /// As [`post`](Self::post), under this name. A site keeps the first 128 bytes of its first 256 names, and counts
    /// other jobs as `post`.
    pub fn post_named<T, F>(&self, name: &str, job: F, timeout: Duration) -> Ticket<T>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        // One byte more, from which the library sees whether its cut is inside a character; and then a zero.
        let mut text = [0_u8; LONGEST_NAME + 2];
        let size = name.len().min(LONGEST_NAME + 1);
        text[..size].copy_from_slice(&name.as_bytes()[..size]);
        let job = Job::new(job);
        let options = ffi::RequestOptions {
            owner: self.owner,
            extra_bytes: std::mem::size_of::<F>(),
            name: text.as_ptr().cast(),
            ..Default::default()
        };
        let context = Arc::into_raw(Arc::clone(&job)) as ffi::Context;
        let (run, free) = (Job::<F, T>::run, Job::<F, T>::free);
        // SAFETY: the context is a reference to the job, which `free` gives up. The closure and its value are `Send`.
        Ticket::submitted(job, |ticket| unsafe {
            ffi::tickferry_post(self.site, run, context, Some(free), ffi::nanoseconds(timeout), &options, ticket)
        })
    }

    /// Posts `job` and waits for it.
    pub fn enqueue<T, F>(&self, job: F, timeout: Duration) -> Result<T, Error>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        self.post(job, timeout).wait()
    }

    /// Gives `message` to the handler for `name` in a later drain, unless it has not started within `timeout`.
    pub fn request(&self, name: &str, message: &[u8], timeout: Duration) -> Ticket<Vec<u8>> {
        self.submit(None, name, message, timeout)
    }

    /// As [`request`](Self::request), but a retry with the same key gets the first attempt, so the handler runs at
    /// most once. The same key with another message is [`Error::Misuse`].
    pub fn request_once(&self, key: &str, name: &str, message: &[u8], timeout: Duration) -> Ticket<Vec<u8>> {
        self.submit(Some(key), name, message, timeout)
    }

    fn submit(&self, key: Option<&str>, name: &str, message: &[u8], timeout: Duration) -> Ticket<Vec<u8>> {
        let (key, name) = match (key.map(c_name).transpose(), c_name(name)) {
            (Ok(key), Ok(name)) => (key, name),
            (Err(error), _) | (_, Err(error)) => return Ticket::refused(error),
        };
        let key = key.as_ref().map_or(ptr::null(), |key| key.as_ptr());
        let options = ffi::RequestOptions { owner: self.owner, key, ..Default::default() };
        let (data, size, within) = (message.as_ptr(), message.len(), ffi::nanoseconds(timeout));
        // SAFETY: the texts and the message are copied.
        Ticket::submitted(Arc::new(ReplyBytes), |ticket| unsafe {
            ffi::tickferry_request(self.site, name.as_ptr(), data, size, within, &options, ticket)
        })
    }

    /// A new share of the site, through which handlers are registered and jobs can be taken back.
    pub fn owner(&self) -> Result<Owner, Error> {
        Owner::new(self)
    }

    /// `wake` is called when a drain becomes necessary, on the thread that made it so. It should signal the game
    /// thread and return. It replaces the last one.
    pub fn on_wake<F: Fn() + Send + Sync + 'static>(&self, wake: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: Fn()>(context: ffi::Context) {
            let _ = contain(unsafe { value_at::<F>(context) });
        }
        let (context, free) = hand_over(wake);
        // SAFETY: the closure may be called and dropped on any thread.
        check(unsafe { ffi::tickferry_site_on_wake(self.site, Some(call::<F>), context, free) }).map(drop)
    }

    /// Ends the waiting jobs with [`Error::Closed`], and refuses new ones. Returns how many never ran.
    pub fn close(&self) -> usize {
        // SAFETY: the handle is live, and a null callback clears the last.
        let never_ran = unsafe { ffi::tickferry_site_close(self.site) };
        unsafe { ffi::tickferry_site_on_wake(self.site, None, ptr::null_mut(), None) };
        usize::try_from(never_ran).unwrap_or(0)
    }

    /// Whether the caller is the game thread.
    pub fn on_game_thread(&self) -> bool {
        // SAFETY: the handle is live.
        unsafe { ffi::tickferry_site_on_game_thread(self.site) == 1 }
    }
}
