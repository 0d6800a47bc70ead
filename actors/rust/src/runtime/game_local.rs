use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::drops::{join_helpers, this_thread};
use crate::Error;

/// A `static` for what cannot leave the game thread, such as an [`Endpoint`](super::Endpoint). It is how a bare
/// `extern "C"` hook, which is given no context, reaches one. Unlike a `thread_local!`, it can be emptied from the
/// thread that unloads a mod, and leaves no destructor to run after that.
///
/// ```
/// use tickferry::runtime::{Endpoint, GameLocal, Runtime};
///
/// static GAME: GameLocal<Endpoint> = GameLocal::new();
///
/// extern "C" fn on_tick() {
///     GAME.with(|game| game.drain());
/// }
///
/// # fn main() -> Result<(), tickferry::Error> {
/// let runtime = Runtime::new("network.threads = 1")?;
/// GAME.set(runtime.endpoint("main")?)?; // on the game thread
/// on_tick();
/// GAME.clear(std::time::Duration::from_secs(5))?; // on any thread
/// # Ok(())
/// # }
/// ```
pub struct GameLocal<T> {
    /// Whose it is, or 0 while it is empty. Only that thread touches the cells.
    thread: AtomicUsize,
    unwanted: AtomicBool,
    lent: Cell<usize>,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: only the thread that has set the value uses or drops it. To set one takes a `&'static`, so no other thread can
// come to own the whole.
unsafe impl<T> Sync for GameLocal<T> {}

impl<T> GameLocal<T> {
    /// An empty one.
    pub const fn new() -> Self {
        Self {
            thread: AtomicUsize::new(0),
            unwanted: AtomicBool::new(false),
            lent: Cell::new(0),
            value: UnsafeCell::new(None),
        }
    }

    /// Keeps `value` for the calling thread. It fails, and drops `value`, unless it is empty.
    pub fn set(&'static self, value: T) -> Result<(), Error> {
        if self.thread.compare_exchange(0, this_thread(), Ordering::SeqCst, Ordering::SeqCst).is_err() {
            return Err(Error::Misuse("this GameLocal has a value already; clear() it first".into()));
        }
        self.unwanted.store(false, Ordering::SeqCst);
        // SAFETY: it has just become this thread's, and nothing is lent.
        unsafe { *self.value.get() = Some(value) };
        Ok(())
    }

    /// Lends the value to `work`, which may call this again, as a handler does inside a drain. It gives `None` if it is
    /// empty, or on another thread. It takes no lock.
    #[inline]
    pub fn with<R>(&'static self, work: impl FnOnce(&T) -> R) -> Option<R> {
        if self.thread.load(Ordering::Acquire) != this_thread() {
            return None;
        }
        let _loan = Loan::of(self);
        // SAFETY: it is this thread's, and stays while it is lent.
        unsafe { &*self.value.get() }.as_ref().map(work)
    }

    /// Has the value's own thread drop it. On that thread, this happens at once, or inside [`with`](Self::with) when
    /// that returns. Another thread waits for the end of its next `with`, so call this before you remove the hook.
    /// After [`Error::TimedOut`] the value is still there, until that `with` comes.
    pub fn clear(&'static self, timeout: Duration) -> Result<(), Error> {
        let (holder, began) = (self.thread.load(Ordering::SeqCst), Instant::now());
        while holder != 0 && self.thread.load(Ordering::SeqCst) == holder {
            self.unwanted.store(true, Ordering::SeqCst);
            if holder == this_thread() {
                drop(Loan::of(self));
                break;
            }
            if began.elapsed() >= timeout {
                return Err(Error::TimedOut);
            }
            thread::sleep(Duration::from_millis(1));
        }
        join_helpers();
        Ok(())
    }
}

impl<T> Default for GameLocal<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// On the value's thread. The end of the outermost one drops a value that is unwanted.
struct Loan<T: 'static>(&'static GameLocal<T>);

impl<T> Loan<T> {
    fn of(local: &'static GameLocal<T>) -> Self {
        local.lent.set(local.lent.get() + 1);
        Self(local)
    }

    #[cold]
    fn drop_value(&self) {
        struct Vacate<'a>(&'a AtomicUsize, &'a Cell<usize>);
        impl Drop for Vacate<'_> {
            fn drop(&mut self) {
                self.1.set(0);
                self.0.store(0, Ordering::SeqCst);
            }
        }
        let _even_after_a_panic = Vacate(&self.0.thread, &self.0.lent);
        // SAFETY: nothing else is lent. This loan still counts, so a `with` inside the value's drop only finds it empty.
        drop(unsafe { (*self.0.value.get()).take() });
    }
}

impl<T> Drop for Loan<T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.lent.get() == 1 && self.0.unwanted.load(Ordering::Relaxed) {
            return self.drop_value();
        }
        self.0.lent.set(self.0.lent.get() - 1);
    }
}
