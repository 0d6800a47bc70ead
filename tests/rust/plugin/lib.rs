//! A mod for tests/package/plugin_host.cpp. It leaves work waiting and the crate's thread running, and shuts down.

#[path = "../../../actors/rust/tests/support/mod.rs"]
mod support;

use support::{eventually, Task, PATIENCE};
use tickferry::{DrainSite, Error};

/// Twice `value`, by way of a job; or -1.
#[no_mangle]
pub extern "C" fn plugin_run(value: i32) -> i32 {
    // A new one each time, because Linux may keep the library and its statics.
    let site: &'static DrainSite = Box::leak(Box::default());
    let asker = std::thread::spawn(move || site.post(move || value * 2, PATIENCE).wait());
    eventually(|| site.drain().drained == 1);
    let doubled = asker.join().ok().and_then(Result::ok);

    let (task, mut awaited) = (Task::default(), site.post(|| (), PATIENCE));
    let clean = task.poll(&mut awaited).is_pending()
        && tickferry::shutdown().is_ok()
        && task.finish(awaited) == Err(Error::Closed { started: false });
    doubled.filter(|_| clean).unwrap_or(-1)
}
