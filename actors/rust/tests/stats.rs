//! A site's counters, and the names of its jobs.

mod support;

use std::time::Duration;

use support::PATIENCE;
use tickferry::{DrainSite, Stats};

#[test]
fn a_job_is_named_after_its_function_or_as_asked() {
    static SITE: DrainSite = DrainSite::new().budget(Duration::MAX);
    fn save() -> Option<String> {
        SITE.queue().running()
    }
    let long = "é".repeat(100);
    let tickets = [
        SITE.post(save, PATIENCE),
        SITE.post(|| SITE.queue().running(), PATIENCE),
        SITE.post_named(&format!("a{long}"), save, PATIENCE),
    ];
    SITE.drain();
    let here = "stats::a_job_is_named_after_its_function_or_as_asked";
    let names = [format!("{here}::save"), here.into(), format!("a{}", &long[..126])];
    assert_eq!(tickets.map(|ticket| ticket.wait().unwrap().unwrap()), names);
    assert_eq!(SITE.queue().running(), None);
    let handlers = SITE.queue().handler_stats();
    for name in names {
        let counted = handlers.iter().find(|handler| handler.name == name).unwrap();
        assert_eq!((counted.runs, counted.wait.max), (1, counted.wait.total));
        assert!(!counted.wait.max.is_zero());
    }
}

#[test]
fn each_outcome_and_each_store_has_its_counter() {
    static SITE: DrainSite = DrainSite::new().budget(Duration::MAX);
    let (queue, (keep, _kept)) = (SITE.queue(), std::sync::mpsc::channel());
    let owner = queue.owner().unwrap();
    owner.handle("keep", move |_, promise| keep.send(promise).unwrap()).unwrap();
    owner.handle("drop", |_, _| ()).unwrap();
    // Each a different number of times, so that no two counters can be swapped.
    let times = |count: usize, submit: &dyn Fn()| (0..count).for_each(|_| submit());
    times(2, &|| drop(queue.request_once("key", "keep", b"", PATIENCE)));
    times(2, &|| drop(queue.post(|| (), PATIENCE)));
    times(3, &|| assert!(queue.post(|| (), PATIENCE).cancel()));
    times(4, &|| drop(queue.request("nobody", b"", PATIENCE)));
    times(5, &|| drop(queue.request("drop", b"", PATIENCE)));
    assert!(SITE.stats().depth_bytes > 0);
    SITE.drain();
    times(6, &|| drop(queue.enqueue(|| (), PATIENCE)));
    let Stats { replayed, keys, deferred, key_bytes, .. } = SITE.stats();
    assert!((replayed, keys, deferred) == (1, 1, 1) && key_bytes > 1);
    queue.close();
    let Stats { closed, done, cancelled, no_handler, dropped, would_deadlock, still_running, .. } = SITE.stats();
    assert_eq!([still_running, closed, done, cancelled, no_handler, dropped, would_deadlock], [0, 1, 2, 3, 4, 5, 6]);
}
