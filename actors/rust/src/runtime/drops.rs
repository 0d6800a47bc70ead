//! What dropping a runtime, an endpoint or an ENet host does, in any order and from anywhere.
//!
//! Only a game thread can flush its open batches, and not from inside a hook or a carrier. A drop that needs it to
//! waits here, and that thread finishes it once it can. A callback may run on the very thread that a drop has to join,
//! so from there a helper thread does the joining. Finishing may take seconds, so no other game's tick ever does it.

use std::cell::Cell;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::{ffi, Shared};
use crate::callback::{self, lock};
use crate::shutdown::WITH_THREADS;
use crate::Queue;

const PATIENCE: Duration = Duration::from_secs(2);

enum Dropped {
    Runtime(Arc<Shared>),
    Endpoint { handle: ffi::Handle, _runtime: Option<Arc<Shared>> },
    EnetHost { handle: ffi::Handle, dropped_on: usize },
}

impl Dropped {
    /// The one thread that is to try it next. That thread tries again when it releases its endpoint, which passes a
    /// runtime on to the next. A host has none, since only the library knows who uses it.
    fn finisher(&self) -> Option<usize> {
        match self {
            Self::Runtime(runtime) => Some(endpoints_of(runtime).first().map_or_else(this_thread, |live| live.thread)),
            Self::Endpoint { .. } => Some(this_thread()),
            Self::EnetHost { .. } => None,
        }
    }
}

/// Why a thread tries the drops that wait.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Drop,
    Tick,
}

#[derive(Clone, Copy)]
struct LiveEndpoint {
    runtime: ffi::Handle,
    site: ffi::Handle,
    handle: ffi::Handle,
    thread: usize,
}

static ENDPOINTS: Mutex<Vec<LiveEndpoint>> = Mutex::new(Vec::new());
/// Each with its finisher.
static WAITING: Mutex<Vec<(Dropped, Option<usize>)>> = Mutex::new(Vec::new());
/// Those that wait, and those that a thread has taken out to try.
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
/// Counts the endpoints that were released, and the drops that began to wait.
static CHANGES: AtomicUsize = AtomicUsize::new(0);
static HELPERS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

// None has a destructor, which would keep a cdylib loaded.
thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(0) };
    static PUT_OFF: Cell<bool> = const { Cell::new(false) };
    /// A drop may be waiting for this thread's current call of the library to return.
    static DUE_AFTER_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Never 0, and never another thread's. `thread::current()` would register a destructor.
pub(super) fn this_thread() -> usize {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    if NUMBER.with(Cell::get) == 0 {
        NUMBER.with(|number| number.set(LAST.fetch_add(1, Ordering::Relaxed) + 1));
    }
    NUMBER.with(Cell::get)
}

pub(super) fn note_endpoint(runtime: ffi::Handle, site: ffi::Handle, handle: ffi::Handle) {
    lock(&ENDPOINTS).push(LiveEndpoint { runtime, site, handle, thread: this_thread() });
}

fn endpoints_of(runtime: &Shared) -> Vec<LiveEndpoint> {
    lock(&ENDPOINTS).iter().filter(|endpoint| endpoint.runtime == runtime.0).copied().collect()
}

pub(super) fn end_runtime(runtime: &Arc<Shared>) {
    if finish_or_wait(Dropped::Runtime(Arc::clone(runtime))) {
        return;
    }
    // Callers need not wait for a game thread, and one that sleeps is woken by a job.
    for endpoint in endpoints_of(runtime) {
        drop(Queue::of(endpoint.site).post(|| (), PATIENCE));
        // SAFETY: the runtime keeps its site's handle live.
        unsafe { ffi::tickferry_site_close(endpoint.site) };
    }
}

pub(super) fn end_endpoint(handle: ffi::Handle, runtime: Option<Arc<Shared>>) {
    finish_or_wait(Dropped::Endpoint { handle, _runtime: runtime });
    // One of its closures may have held a runtime or a host.
    join_helpers();
}

pub(super) fn end_enet_host(handle: ffi::Handle) {
    finish_or_wait(Dropped::EnetHost { handle, dropped_on: this_thread() });
}

/// For a runtime or an ENet host whose handle nothing else has.
pub(super) fn destroy(handle: ffi::Handle, call: unsafe extern "C" fn(ffi::Handle) -> i32) {
    outside_callbacks(move || destroy_here(handle, call));
}

fn destroy_here(handle: ffi::Handle, call: unsafe extern "C" fn(ffi::Handle) -> i32) {
    // SAFETY: this is none of its threads.
    if unsafe { call(handle) } == 0 {
        WITH_THREADS.fetch_sub(1, Ordering::Release);
    }
}

/// Waits for the threads that finish what callbacks have dropped. Inside a callback it does nothing.
pub(crate) fn join_helpers() {
    static JOINING: Mutex<()> = Mutex::new(());
    if callback::is_inside() {
        return;
    }
    let _alone = lock(&JOINING);
    let next = || lock(&HELPERS).pop();
    while let Some(helper) = next() {
        let _ = helper.join();
    }
}

/// For a call whose callbacks the library would let release an endpoint, although the call goes on to use its runtime.
pub(super) fn put_off_during<T>(call: impl FnOnce() -> T) -> T {
    let before = PUT_OFF.with(|put_off| put_off.replace(true));
    let result = call();
    PUT_OFF.with(|put_off| put_off.set(before));
    result
}

#[inline]
pub(super) fn any_is_waiting() -> bool {
    UNFINISHED.load(Ordering::Relaxed) != 0
}

/// Passes on the result of a call that may have run a hook or a carrier.
#[inline]
pub(super) fn after_call<T>(result: T) -> T {
    if any_is_waiting() && DUE_AFTER_CALL.with(Cell::get) {
        finish_waiting(Occasion::Tick);
    }
    result
}

/// Passes on the result of a drain or a flush.
#[inline]
pub(super) fn after_tick<T>(result: T) -> T {
    if any_is_waiting() {
        finish_waiting(Occasion::Tick);
    }
    result
}

/// False if it had to wait. It is then tried once more, since what it waits for may have come meanwhile.
fn finish_or_wait(dropped: Dropped) -> bool {
    let unfinished = try_to_finish(dropped, Occasion::Drop);
    let finished = unfinished.is_none();
    if let Some(unfinished) = unfinished {
        UNFINISHED.fetch_add(1, Ordering::SeqCst);
        wait(unfinished);
        CHANGES.fetch_add(1, Ordering::SeqCst);
    }
    finish_waiting(Occasion::Drop);
    finished
}

// The finisher is chosen under the lock, so that it cannot release its endpoint and find nothing here.
fn wait(dropped: Dropped) {
    let mut waiting = lock(&WAITING);
    let finisher = dropped.finisher();
    waiting.push((dropped, finisher));
}

// Another thread's release does not see those that this one has taken out, and a try may drop more. Hence the loop.
#[cold]
fn finish_waiting(occasion: Occasion) {
    DUE_AFTER_CALL.with(|due| due.set(false));
    let me = this_thread();
    loop {
        let changes = CHANGES.load(Ordering::SeqCst);
        let mut waiting = lock(&WAITING);
        let (taken, left): (Vec<_>, _) =
            mem::take(&mut *waiting).into_iter().partition(|(_, finisher)| finisher.unwrap_or(me) == me);
        *waiting = left;
        drop(waiting);
        for (dropped, _) in taken {
            match try_to_finish(dropped, occasion) {
                Some(unfinished) => wait(unfinished),
                None => drop(UNFINISHED.fetch_sub(1, Ordering::SeqCst)),
            }
        }
        if CHANGES.load(Ordering::SeqCst) == changes {
            return;
        }
    }
}

/// Gives it back if it has to wait.
fn try_to_finish(dropped: Dropped, occasion: Occasion) -> Option<Dropped> {
    let finished = match &dropped {
        Dropped::Runtime(runtime) => try_to_shut_down(runtime),
        Dropped::Endpoint { handle, .. } => try_to_release(*handle),
        Dropped::EnetHost { handle, dropped_on } => {
            try_to_destroy_host(*handle, occasion == Occasion::Drop || *dropped_on == this_thread())
        }
    };
    if !finished && callback::is_inside() {
        DUE_AFTER_CALL.with(|due| due.set(true));
    }
    (!finished).then_some(dropped)
}

fn try_to_shut_down(runtime: &Arc<Shared>) -> bool {
    let (endpoints, patience) = (endpoints_of(runtime), ffi::nanoseconds(PATIENCE));
    // SAFETY: the library checks the handle, and only this thread can free it.
    let is_mid_call = |own: &LiveEndpoint| unsafe { ffi::tickferry_endpoint_finish_sending(own.handle, patience) } < 0;
    if endpoints.iter().any(|endpoint| endpoint.thread != this_thread() || PUT_OFF.with(Cell::get))
        || endpoints.iter().any(is_mid_call)
    {
        return false;
    }
    let kept = Arc::clone(runtime);
    let shut_down = move || {
        // SAFETY: the handle is live.
        unsafe { ffi::tickferry_runtime_shutdown(kept.0, patience, &mut Default::default()) };
    };
    if endpoints.is_empty() {
        outside_callbacks(shut_down);
    } else {
        shut_down();
    }
    true
}

fn try_to_release(handle: ffi::Handle) -> bool {
    // SAFETY: this is the game thread, and the library refuses while it is in the middle of a call.
    let released = !PUT_OFF.with(Cell::get) && unsafe { ffi::tickferry_endpoint_release(handle) } == 0;
    if released {
        lock(&ENDPOINTS).retain(|endpoint| endpoint.handle != handle);
        CHANGES.fetch_add(1, Ordering::SeqCst);
    }
    released
}

fn try_to_destroy_host(handle: ffi::Handle, may_wait: bool) -> bool {
    // SAFETY: the handle is live.
    let flushed = unsafe { ffi::tickferry_enet_flush(handle) } != 0;
    if flushed && may_wait {
        destroy(handle, ffi::tickferry_enet_destroy);
    } else if flushed {
        on_a_helper(move || destroy_here(handle, ffi::tickferry_enet_destroy));
    }
    flushed
}

fn outside_callbacks(work: impl FnOnce() + Send + 'static) {
    if callback::is_inside() {
        on_a_helper(work)
    } else {
        work()
    }
}

/// If the system refuses a thread, the work is left undone, and `shutdown()` says that something is alive.
fn on_a_helper(work: impl FnOnce() + Send + 'static) {
    let helper = thread::Builder::new().name("tf-drop".into()).spawn(work);
    let mut helpers = lock(&HELPERS);
    helpers.retain(|helper| !helper.is_finished());
    helpers.extend(helper);
}
