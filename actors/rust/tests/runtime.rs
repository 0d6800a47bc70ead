#![cfg(feature = "runtime")]

#[path = "support/game.rs"]
mod game;
mod support;

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::rc::Rc;
use std::sync::mpsc::{channel, Receiver, Sender};
use std::sync::Mutex;
use std::time::Duration;
use std::{io, thread};

use game::Game;
use support::{eventually, Drops, Token, PATIENCE};
use tickferry::runtime::*;
use tickferry::Error;

#[test]
fn packets_cross_enet_compressed_and_encrypted() {
    let host = EnetHost::listen(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0), Default::default()).unwrap();
    let dialler = EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap();
    let game = Game::new();
    let outgoing = dialler.connect(SocketAddrV4::new(Ipv4Addr::LOCALHOST, host.port())).unwrap();
    let mut incoming = None;
    eventually(|| {
        incoming = host.accept().unwrap();
        incoming.is_some()
    });
    let [server, client] = [(incoming.unwrap(), false), (outgoing, true)].map(|(transport, is_client)| {
        let options = ConnectionOptions { name: Some("Zoë"), format: Some("native"), is_client, ..Default::default() };
        let connection = game.endpoint.open(transport, &options).unwrap();
        connection.enable_compression(Direction::Both, Default::default()).unwrap();
        connection.enable_encryption(Direction::Both, &[7; 32]).unwrap();
        connection.activate().unwrap();
        connection
    });
    let long = "x".repeat(5000);
    assert_eq!(client.send(long.as_bytes()), Ok(SendResult::Queued));
    assert_eq!(game.hear(server, 1), [long]);
    let snapshot = game.runtime.snapshot().unwrap();
    assert!(snapshot.contains(r#""name":"Zo\u00eb""#) && snapshot.contains(r#""loop":"default-0""#), "{snapshot}");

    client.close("bye", Duration::ZERO).unwrap();
    assert_eq!(game.hear(client, 1), ["closed: local_close: bye"]);
    assert_eq!((client.send(b"x"), client.id(), client.is_open()), (Ok(SendResult::Closed), None, false));
    assert!(game.hear(server, 1)[0].starts_with("closed: remote_close"));
    assert!(game.runtime.shutdown(PATIENCE).unwrap().complete);
}

#[test]
fn nethernet_is_cut_at_the_given_size_and_takes_no_key() {
    let game = Game::new();
    let (near, far) = Transport::pair().unwrap();
    let [cutting, joining] = [(near, Some(2)), (far, None)].map(|(transport, piece_size)| {
        let options = ConnectionOptions { format: Some("nethernet"), piece_size, ..Default::default() };
        game.endpoint.open(transport, &options).unwrap()
    });
    assert!(cutting.enable_encryption(Direction::Both, &[7; 32]).unwrap_err().to_string().contains("DTLS"));
    assert!(cutting.send(b"in four").unwrap().is_queued());
    assert_eq!(game.hear(joining, 1), ["in four"]);
    assert!(cutting.send(&[1; 600]).unwrap().is_queued());
    assert!(game.hear(cutting, 1)[0].starts_with("closed: too_many_pieces"));
}

#[test]
fn hooks_replace_and_cancel_and_groups_reach_their_members() {
    let game = Game::new();
    let ([a, a_far], [b, b_far]) = (game.pair(), game.pair());
    let censor = |_, packet: &[u8]| match packet {
        b"\x01secret" => Verdict::Cancel,
        b"\x01rude" => Verdict::Replace(b"polite".to_vec()),
        _ => panic!("not of the hook's type"),
    };
    let hook = game.endpoint.add_hook(Direction::Outbound, Some(&[1]), censor).unwrap();
    assert_eq!(a.send(b"\x01secret"), Ok(SendResult::Cancelled));
    assert!(a.send_with(b"\x01rude", SendOptions { incompressible: true, ..Default::default() }).unwrap().is_queued());
    let group = game.endpoint.group().unwrap();
    assert_eq!([a, b, a].map(|member| group.add(member).unwrap()), [true, true, false]);
    assert_eq!((group.send(b"all"), group.remove(a), group.size()), (Ok(2), Ok(true), 1));
    assert!(game.endpoint.remove_hook(hook) && !game.endpoint.remove_hook(hook));
    group.send(b"\x01secret").unwrap();
    assert_eq!(game.hear(a_far, 2), ["polite", "all"]);
    assert_eq!(game.hear(b_far, 2), ["all", "\x01secret"]);
}

#[test]
fn a_panic_in_the_packet_handler_closes_that_connection_only() {
    let game = Game::new();
    let ([a, a_far], [b, b_far]) = (game.pair(), game.pair());
    assert!(a.send(b"poison").unwrap().is_queued());
    assert!(b.send(b"fine").unwrap().is_queued());
    let closed = game.hear(a_far, 1).remove(0);
    assert!(closed.starts_with("closed: handler_error") && closed.contains("assertion"), "{closed}");
    assert_eq!(game.hear(b_far, 1), ["fine"]);
}

struct Wire {
    sent: Sender<(Vec<u8>, Reliability)>,
    inlet: Sender<Inlet>,
    to_poll: Receiver<Vec<u8>>,
    _token: Token,
}

impl Carrier for Wire {
    const POLLED: bool = true;

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        self.inlet.send(inlet).unwrap();
        Ok(())
    }

    fn send(&mut self, frame: &[u8], reliability: Reliability) -> io::Result<bool> {
        let cut = |_| io::Error::new(io::ErrorKind::BrokenPipe, "the cable is cut");
        self.sent.send((frame.to_vec(), reliability)).map(|()| true).map_err(cut)
    }

    fn receive(&mut self, frame: &mut Vec<u8>) -> io::Result<bool> {
        Ok(self.to_poll.try_recv().map(|next| *frame = next).is_ok())
    }
}

#[test]
fn a_hosts_own_carrier_sends_receives_and_fails() {
    let (game, drops) = (Game::new(), Drops::default());
    let ((sent, frames), (inlet, inlets), (poll, to_poll), (flushed, flushes)) =
        (channel(), channel(), channel(), channel());
    let connection = game.open(Transport::new(Wire { sent, inlet, to_poll, _token: drops.token() }).unwrap());
    assert!(connection
        .send_with(b"ping", SendOptions { reliability: Reliability::Unreliable, ..Default::default() })
        .unwrap()
        .is_queued());
    assert_eq!(connection.flush_then(move |sent| flushed.send(sent).unwrap()), Ok(true));
    let (frame, reliability) = frames.recv_timeout(PATIENCE).unwrap();
    assert_eq!((&frame[..], reliability), (&b"\xfe\x04ping"[..], Reliability::Unreliable));
    poll.send(frame).unwrap();
    assert_eq!((game.hear(connection, 1), flushes.try_recv()), (vec!["ping".into()], Ok(true)));

    drop(frames);
    assert!(connection.send(b"lost").unwrap().is_queued());
    let closed = game.hear(connection, 1).remove(0);
    assert!(closed.starts_with("closed: transport_error") && closed.contains("the cable is cut"), "{closed}");
    drop(game);
    assert_eq!((drops.count(), inlets.recv().unwrap().feed(b"\xfe")), (1, Ok(FeedResult::Closed)));
}

#[test]
fn dropping_an_endpoint_drops_its_closures_there_and_frees_the_site_for_another_thread() {
    let Game { runtime, endpoint, heard } = Game::new();
    let (near, _far) = Transport::pair().unwrap();
    let (connection, group) = (endpoint.open(near, &Default::default()).unwrap(), endpoint.group().unwrap());
    let held = heard.clone();
    endpoint
        .add_hook(Direction::Inbound, None, move |_, _| held.take().first().map_or(Verdict::Pass, |_| Verdict::Cancel))
        .unwrap();
    assert!(matches!(runtime.endpoint("main"), Err(Error::Misuse(text)) if text.contains("in use")));
    drop(endpoint);
    assert_eq!((Rc::strong_count(&heard), connection.send(b"x"), group.send(b"x")), (1, Ok(SendResult::Closed), Ok(0)));

    let ticket = runtime.queue("main").unwrap().post(|| thread::current().id(), PATIENCE);
    let game = thread::spawn(move || {
        let endpoint = runtime.endpoint("main").unwrap();
        eventually(|| {
            endpoint.drain();
            ticket.is_ready()
        });
        ticket.wait() == Ok(thread::current().id())
    });
    assert!(game.join().unwrap());
}

#[test]
fn a_hook_may_drop_the_endpoint_and_the_runtime_under_its_own_send() {
    let game = Game::new();
    let [connection, _] = game.pair();
    let slot: Rc<RefCell<Option<Game>>> = Rc::default();
    let held = slot.clone();
    let drop_all = move |_, _: &[u8]| held.take().map_or(Verdict::Pass, |_| Verdict::Cancel);
    game.endpoint.add_hook(Direction::Outbound, None, drop_all).unwrap();
    slot.replace(Some(game));
    assert!(matches!(connection.send(b"x"), Ok(SendResult::Cancelled | SendResult::Closed)));
    assert!(slot.borrow().is_none());
}

#[test]
fn mistakes_are_errors_that_name_their_cause() {
    assert!(matches!(Runtime::new("network.thraeds = 1"), Err(Error::Config(text)) if text.contains("thraeds")));
    assert!(
        matches!(Runtime::load("absent.toml", Default::default()), Err(Error::Config(text)) if text.contains("absent"))
    );
    let game = Game::new();
    assert!(matches!(game.runtime.queue("nether"), Err(Error::Misuse(text)) if text.contains("the sites are main")));
    assert!(matches!(game.pair()[0].send(b""), Err(Error::Misuse(_))));
    let odd = ConnectionOptions { cipher: Some("rot13"), ..Default::default() };
    assert!(
        matches!(game.endpoint.open(Transport::pair().unwrap().0, &odd), Err(Error::Misuse(text)) if text.contains("aes-gcm"))
    );
    let taken = EnetHost::listen(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0), Default::default()).unwrap();
    let again = EnetHost::listen(SocketAddrV4::new(Ipv4Addr::LOCALHOST, taken.port()), Default::default());
    assert!(matches!(again, Err(Error::System(text)) if text.contains("UDP port")));
}

#[test]
fn the_log_and_the_ports_are_the_hosts_to_see() {
    let (line, lines) = channel();
    let line = Mutex::new(line);
    let log = Box::new(move |level, text: &str| drop(line.lock().unwrap().send((level, text.to_owned()))));
    let options = RuntimeOptions { table: Some("mod"), log: Some(log) };
    let runtime = Runtime::with_options("[mod]\ninspector.listen = '127.0.0.1:0'", options).unwrap();
    assert_eq!((runtime.ports().inspector != 0, runtime.ports().remote), (true, 0));
    let endpoint = runtime.endpoint("main").unwrap();
    endpoint.add_hook(Direction::Outbound, None, |_, _| panic!("a bug in a hook")).unwrap();
    let (near, _far) = Transport::pair().unwrap();
    assert!(!endpoint.open(near, &Default::default()).unwrap().send(b"x").unwrap().is_queued());
    eventually(|| {
        endpoint.drain();
        lines.try_iter().any(|(level, text)| level >= LogLevel::Warning && text.contains("a bug in a hook"))
    });
}

#[test]
fn a_tick_and_its_spans_end_with_their_guards_which_may_outlive_the_game() {
    let game = Game::of(Runtime::new("log.level = 'off'\ninspector.slow_tick = '100 us'").unwrap());
    let says = |words: &str| game.runtime.snapshot().unwrap().contains(words);
    let mut number = 0;
    eventually(|| {
        number += 7;
        let tick = game.endpoint.begin_tick_numbered(number);
        let _world = game.endpoint.span("world");
        let physics = game.endpoint.span("physics");
        assert!(says(r#""running_span":"world > physics""#));
        drop(physics);
        assert!(says(r#""running_span":"world""#));
        drop(tick);
        says(&format!(r#""tick":{number},"#))
    });
    let _last = game.endpoint.begin_tick();
    drop(game);
}
