//! A program of its own, since `shutdown()` closes every site of the process.

mod support;

use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use support::{eventually, Drops, Task, PATIENCE};
use tickferry::{DrainSite, Error};

static GAME: DrainSite = DrainSite::new();
static IDLE: DrainSite = DrainSite::new();

#[test]
fn shutdown_frees_the_waiting_waits_for_the_running_and_drops_every_closure() {
    #[cfg(feature = "runtime")]
    let (outliving, server) = {
        let runtime = tickferry::runtime::Runtime::new("").unwrap();
        assert!(matches!(tickferry::shutdown(), Err(Error::Misuse(text)) if text.contains("runtime")));
        let queue = runtime.queue("main").unwrap();
        ((queue.owner().unwrap(), queue), IDLE.serve("inspector.listen = '0'").unwrap())
    };
    let (drops, task) = (Drops::default(), Task::default());
    let [for_handler, for_wake, for_job, for_running] = [(); 4].map(|()| drops.token());
    let owner = IDLE.queue().owner().unwrap();
    owner.handle("ask", move |_, _| for_handler.hold()).unwrap();
    IDLE.queue().on_wake(move || for_wake.hold()).unwrap();
    let mut awaited = IDLE.post(move || for_job.hold(), PATIENCE);
    assert!(task.poll(&mut awaited).is_pending());
    let blocked = thread::spawn(|| IDLE.post(|| (), Duration::MAX).wait());
    eventually(|| IDLE.stats().depth == 2);

    let (started, has_started) = channel();
    let running = move || {
        for_running.hold();
        started.send(tickferry::shutdown()).unwrap();
        blocked.join().unwrap() // so this job ends only once the shutdown has begun
    };
    let running = GAME.post(running, PATIENCE);
    let game = thread::spawn(|| GAME.drain());
    assert!(matches!(has_started.recv().unwrap(), Err(Error::Misuse(_))));

    assert_eq!(tickferry::shutdown(), Ok(()));
    assert_eq!((drops.count(), running.is_ready()), (4, true));
    let closed = Err(Error::Closed { started: false });
    assert_eq!((running.wait(), task.finish(awaited)), (Ok(closed.clone()), closed.clone()));
    assert_eq!(GAME.post(|| (), PATIENCE).wait(), closed);
    game.join().unwrap();
    assert_eq!(tickferry::shutdown(), Ok(()));
    #[cfg(feature = "runtime")]
    {
        assert_eq!(outliving.1.post(|| (), PATIENCE).wait(), closed);
        assert_eq!(server.expose("late", Ok), closed);
        assert!(std::net::TcpStream::connect(("127.0.0.1", server.ports().inspector)).is_err());
    }

    // The next load has another game thread, and may use a queue that the last one has left in a static.
    let earlier = GAME.queue();
    tickferry::start();
    let again = earlier.post(|| 7, PATIENCE);
    assert_eq!((GAME.drain().drained, again.wait()), (1, Ok(7)));
    assert_eq!(owner.post(|| (), PATIENCE).wait(), Err(Error::Cancelled));
    GAME.queue().close();
    tickferry::start(); // with no shutdown to undo
    assert_eq!(GAME.post(|| (), PATIENCE).wait(), closed);
}
