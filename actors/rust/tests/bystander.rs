//! A drop that has to wait may take seconds to finish, and must not cost another game its tick.
#![cfg(feature = "runtime")]

mod support;

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::rc::Rc;
use std::sync::mpsc::{channel, sync_channel, Receiver};
use std::thread::{self, ThreadId};
use std::time::Duration;

use support::{eventually, PATIENCE};
use tickferry::runtime::*;

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> OnDrop<F> {
    /// Makes a closure capture it.
    fn hold(&self) {}
}

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0()
    }
}

/// The receiver hears which thread has dropped the value.
fn witness() -> (OnDrop<impl FnMut() + Send + Sync>, Receiver<ThreadId>) {
    let (tell, told) = sync_channel(1);
    (OnDrop(move || tell.send(thread::current().id()).unwrap()), told)
}

fn new_game() -> (Runtime, Endpoint) {
    let runtime = Runtime::new("network.threads = 1\nlog.level = 'off'").unwrap();
    let game = runtime.endpoint("main").unwrap();
    (runtime, game)
}

fn raw() -> ConnectionOptions<'static> {
    ConnectionOptions { format: Some("raw"), ..Default::default() }
}

/// Another runtime's game ticks once on a thread of its own, and lives on until `meanwhile` has returned.
fn after_a_bystanders_tick(meanwhile: impl FnOnce(ThreadId)) {
    let ((ticked, has_ticked), (may_end, ending)) = (channel(), channel::<()>());
    let bystander = thread::spawn(move || {
        let (_runtime, game) = new_game();
        game.drain();
        game.flush().unwrap();
        ticked.send(()).unwrap();
        let _ = ending.recv();
    });
    has_ticked.recv_timeout(PATIENCE).unwrap();
    meanwhile(bystander.thread().id());
    drop(may_end);
    bystander.join().unwrap();
}

fn a_runtime_is_ended_by_the_thread_that_had_its_last_endpoint() {
    let (seen, ended_on) = witness();
    let log = Box::new(move |_, _: &str| seen.hold());
    let options = RuntimeOptions { log: Some(log), ..Default::default() };
    let runtime = Runtime::with_options("network.threads = 1", options).unwrap();
    let (first, (_runtime, second)) = (runtime.endpoint("main").unwrap(), new_game());
    let [near, far] =
        Transport::pair().map(|(near, far)| [near, far]).unwrap().map(|end| first.open(end, &raw()).unwrap());
    first.on_writable(move |_| assert_eq!(runtime.ports().inspector, 0)).unwrap();
    // The second endpoint is released right after the first, when the runtime waits and has no endpoint left.
    let pause = OnDrop(|| after_a_bystanders_tick(|_| ()));
    second.on_writable(move |_| pause.hold()).unwrap();

    let both = Rc::new(RefCell::new(None));
    let in_hook = both.clone();
    let drop_both = move |_, _: &[u8]| {
        drop(in_hook.take());
        Verdict::Pass
    };
    first.add_hook(Direction::Inbound, None, drop_both).unwrap();
    assert!(near.send(b"the last").unwrap().is_queued());
    first.flush().unwrap();
    both.replace(Some((first, second)));
    eventually(|| far.receive().unwrap().is_some());

    assert_eq!(ended_on.try_recv(), Ok(thread::current().id()));
}

fn a_runtime_passes_to_the_game_thread_that_still_has_an_endpoint() {
    let runtime = Runtime::new("network.threads = 1\nlog.level = 'off'\n[sites.lobby]\n[sites.room]").unwrap();
    let ((ready, is_ready), (may_end, ending)) = (channel(), channel::<()>());
    let lobby = thread::spawn(move || {
        let _lobby = runtime.endpoint("lobby").unwrap();
        ready.send(runtime).unwrap();
        let _ = ending.recv();
    });
    let runtime = is_ready.recv_timeout(PATIENCE).unwrap();
    let room = runtime.endpoint("room").unwrap();
    let (near, _far) = Transport::pair().unwrap();
    let connection = room.open(near, &raw()).unwrap();
    drop(runtime);
    assert!(connection.send(b"the room goes on").unwrap().is_queued());

    drop(may_end);
    lobby.join().unwrap();
    room.flush().unwrap();
    assert!(matches!(connection.send(b"it has ended"), Ok(SendResult::Closed)));
}

fn a_host_is_not_joined_in_another_games_tick() {
    let (seen, ended_on) = witness();
    let admit = move |_| {
        seen.hold();
        true
    };
    let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0);
    let (host, peer) =
        (EnetHost::listen_admitting(address, Default::default(), admit), EnetHost::listen(address, Default::default()));
    let (host, peer, (_runtime, game)) = (host.unwrap(), peer.unwrap(), new_game());
    let connection =
        game.open(host.connect(SocketAddrV4::new(Ipv4Addr::LOCALHOST, peer.port())).unwrap(), &raw()).unwrap();
    thread::spawn(move || drop(host)).join().unwrap();
    assert!(ended_on.try_recv().is_err());
    connection.close("", Duration::ZERO).unwrap();

    after_a_bystanders_tick(|bystander| assert_ne!(ended_on.recv_timeout(PATIENCE).unwrap(), bystander));
}

// One test, since each game's tick would be a bystander's for the other.
#[test]
fn another_games_tick_does_not_wait_for_what_was_dropped() {
    a_runtime_is_ended_by_the_thread_that_had_its_last_endpoint();
    a_runtime_passes_to_the_game_thread_that_still_has_an_endpoint();
    a_host_is_not_joined_in_another_games_tick();
}
