//! A mod for tests/package/plugin_host.cpp. It has a static site and a thread of its own, leaves work waiting and the
//! crate's thread running, and unloads as the manual says. Linux keeps its statics from one load to the next.

#[path = "../../../actors/rust/tests/support/mod.rs"]
mod support;

use std::sync::mpsc::channel;
use std::thread;

use support::{eventually, Task, PATIENCE};
use tickferry::{DrainSite, Error};

static SITE: DrainSite = DrainSite::new();

/// Twice `value`, by way of a job; or -1.
#[no_mangle]
pub extern "C" fn plugin_run(value: i32) -> i32 {
    tickferry::start();
    // The first is left for the shutdown to stop, and the second's queue outlives it.
    #[cfg(feature = "runtime")]
    let _kept = {
        let http = SITE.serve("inspector.listen = '0'").and_then(|http| http.expose("echo", Ok).map(|()| http));
        let queue = tickferry::runtime::Runtime::new("network.threads = 1").and_then(|runtime| runtime.queue("main"));
        match (http, queue) {
            (Ok(http), Ok(queue)) => (http, queue),
            _ => return -1,
        }
    };
    let (queue, (answer, answered)) = (SITE.queue(), channel());
    let asker = thread::spawn(move || {
        let _ = answer.send(queue.enqueue(move || value * 2, PATIENCE));
        queue.enqueue(|| (), PATIENCE)
    });
    // Each load has a game thread of its own. It runs one job, since the second is posted after the first's answer.
    let game = thread::spawn(|| eventually(|| SITE.drain().drained == 1));
    let doubled = answered.recv().ok().and_then(Result::ok);
    if doubled.is_none() || game.join().is_err() {
        return -1;
    }

    let closed = Err(Error::Closed { started: false });
    let (task, mut awaited) = (Task::default(), SITE.post(|| (), PATIENCE));
    let clean = task.poll(&mut awaited).is_pending()
        && tickferry::shutdown().is_ok()
        && task.finish(awaited) == closed
        && asker.join().ok() == Some(closed);
    doubled.filter(|_| clean).unwrap_or(-1)
}
