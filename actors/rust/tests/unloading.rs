//! What a plugin takes with it, and how a bare hook's state ends.
#![cfg(feature = "runtime")]

mod support;

use std::rc::Rc;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use support::{eventually, Drops, Token, PATIENCE};
use tickferry::runtime::*;
use tickferry::{DrainSite, Error};

#[test]
fn an_owner_takes_back_its_handlers_and_hooks_from_any_thread() {
    let (runtime, drops) = (Runtime::new("network.async = false").unwrap(), Drops::default());
    let (game, owner) = (runtime.endpoint("main").unwrap(), runtime.queue("main").unwrap().owner().unwrap());
    let (plugin, (heard, packets)) = (game.owned_by(&owner), channel());
    let [a, b, c, d, e, f] = [(); 6].map(|()| drops.token());
    plugin.on_open(move |_| a.hold()).unwrap();
    plugin.on_close(move |_, _| b.hold()).unwrap();
    plugin.on_writable(move |_| c.hold()).unwrap();
    plugin.on_receipt(move |_, _, _| d.hold()).unwrap();
    let note = move |_, packet: &[u8]| {
        e.hold();
        heard.send(packet.to_vec()).unwrap();
    };
    plugin.on_packet(note).unwrap();
    let shout = move |_, packet: &[u8]| {
        f.hold();
        Verdict::Replace(packet.to_ascii_uppercase())
    };
    plugin.add_hook(Direction::Outbound, None, shout).unwrap();
    let (near, far) = Transport::pair().unwrap();
    let [server, client] = [near, far].map(|transport| game.open(transport, &Default::default()).unwrap());
    let say = |packet: &[u8]| {
        assert!(client.send(packet).unwrap().is_queued() && client.flush().unwrap());
        game.drain_for(PATIENCE);
    };
    say(b"owned");
    assert_eq!((packets.try_recv(), drops.count()), (Ok(b"OWNED".to_vec()), 0));

    assert!(thread::scope(|scope| scope.spawn(|| owner.revoke()).join().unwrap()));
    assert_eq!(drops.count(), 6);
    say(b"waits");
    assert_eq!(server.receive(), Ok(Some(b"waits".to_vec())));
    assert!(matches!(plugin.on_close(|_, _| ()), Err(Error::Misuse(text)) if text.contains("revoked")));

    static OTHER: DrainSite = DrainSite::new();
    let stranger = OTHER.queue().owner().unwrap();
    assert!(
        matches!(game.owned_by(&stranger).on_open(|_| ()), Err(Error::Misuse(text)) if text.contains("another site"))
    );
}

#[test]
fn a_game_local_is_one_threads_and_stays_while_it_is_lent() {
    static LOCAL: GameLocal<Rc<Token>> = GameLocal::new();
    let drops = Drops::default();
    assert_eq!((LOCAL.with(|_| ()), LOCAL.clear(Duration::ZERO)), (None, Ok(())));
    LOCAL.set(Rc::new(drops.token())).unwrap();
    assert!(matches!(LOCAL.set(Rc::new(drops.token())), Err(Error::Misuse(_))));
    assert_eq!(thread::spawn(|| LOCAL.with(|_| ())).join().unwrap(), None);

    let nested = LOCAL.with(|_| (LOCAL.clear(Duration::ZERO), LOCAL.with(|_| ()), drops.count()));
    assert_eq!((nested, LOCAL.with(|_| ()), drops.count()), (Some((Ok(()), Some(()), 1)), None, 2));
    LOCAL.set(Rc::new(drops.token())).unwrap();
    assert_eq!([(); 2].map(|()| LOCAL.with(|_| ())), [Some(()); 2]);
    assert_eq!((LOCAL.clear(Duration::ZERO), drops.count()), (Ok(()), 3));
}

#[test]
fn another_thread_clears_a_game_local_by_way_of_its_hook() {
    struct SaysWhere(std::sync::mpsc::Sender<(thread::ThreadId, Option<()>)>);
    impl Drop for SaysWhere {
        fn drop(&mut self) {
            self.0.send((thread::current().id(), LOCAL.with(|_| ()))).unwrap();
        }
    }
    static LOCAL: GameLocal<SaysWhere> = GameLocal::new();
    let (dropped, drops) = channel();
    LOCAL.set(SaysWhere(dropped)).unwrap();
    assert_eq!(thread::spawn(|| LOCAL.clear(Duration::ZERO)).join().unwrap(), Err(Error::TimedOut));
    assert!(drops.try_recv().is_err());

    let loader = thread::spawn(move || LOCAL.clear(PATIENCE).map(|()| drops.try_recv()));
    eventually(|| LOCAL.with(|_| ()).is_none());
    assert_eq!(loader.join().unwrap(), Ok(Ok((thread::current().id(), None))));
}
