use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use crate::callback::{self, lock};
use crate::owner::OwnerHandle;
use crate::{ffi, timer, Error, Queue};

static SITES: Mutex<Vec<ffi::Handle>> = Mutex::new(Vec::new());
static OWNERS: Mutex<Vec<Weak<OwnerHandle>>> = Mutex::new(Vec::new());
static SHUT_DOWN: AtomicBool = AtomicBool::new(false);

/// Runtimes and ENet hosts that are alive. Each has threads, which only dropping it joins.
pub(crate) static WITH_THREADS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn remember_site(site: ffi::Handle) {
    lock(&SITES).push(site);
}

pub(crate) fn remember_owner(owner: &Arc<OwnerHandle>) {
    let mut owners = lock(&OWNERS);
    if owners.len() == owners.capacity() {
        owners.retain(|owner| owner.strong_count() != 0);
    }
    owners.push(Arc::downgrade(owner));
}

/// Call it when a `cdylib` is loaded. It undoes an earlier [`shutdown`], whose closed sites are still there if the system
/// has kept the library mapped. Whichever thread then drains a site first is its game thread. Owners stay revoked.
pub fn start() {
    if SHUT_DOWN.swap(false, Ordering::AcqRel) {
        for site in lock(&SITES).iter() {
            // SAFETY: a static site's handle is live for good.
            unsafe { ffi::tickferry_site_reopen(*site) };
        }
    }
}

/// Makes a `cdylib` safe to unload. It closes every [`DrainSite`](crate::DrainSite) that has been used, so that
/// waiting threads get [`Error::Closed`]; waits for running jobs; stops the sites' servers; revokes every owner; and joins
/// the crate's thread. Other threads may still hold queues, owners and tickets.
///
/// Remove the hook that drains, call this, join your own threads, and then unload. Not in `DllMain`.
///
/// It fails, having done nothing, from inside a job or a callback, and while a runtime or an ENet host is alive.
pub fn shutdown() -> Result<(), Error> {
    if callback::is_inside() {
        return Err(Error::Misuse("shutdown() cannot wait for the job or callback that called it".into()));
    }
    #[cfg(feature = "runtime")]
    crate::runtime::drops::join_helpers();
    if WITH_THREADS.load(Ordering::Acquire) != 0 {
        return Err(Error::Misuse(
            "drop each runtime, with its endpoints, and each ENet host before shutdown()".into(),
        ));
    }
    let sites = lock(&SITES).clone();
    for site in &sites {
        Queue::of(*site).close();
    }
    // SAFETY: a static site's handle is live for good.
    while sites.iter().any(|site| unsafe { ffi::tickferry_site_is_draining(*site) } == 1) {
        thread::sleep(Duration::from_millis(1));
    }
    #[cfg(feature = "runtime")]
    crate::runtime::stop_servers();
    let owners = std::mem::take(&mut *lock(&OWNERS));
    for owner in owners.iter().filter_map(Weak::upgrade) {
        owner.revoke();
    }
    timer::stop();
    SHUT_DOWN.store(true, Ordering::Release);
    Ok(())
}
