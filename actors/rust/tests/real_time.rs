#![cfg(feature = "runtime")]

#[path = "support/game.rs"]
mod game;
mod support;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::mpsc::{channel, Sender};
use std::time::Duration;
use std::{env, fs, io, process, thread};

use game::Game;
use support::{eventually, Drops, PATIENCE};
use tickferry::runtime::*;
use tickferry::Error;

fn secure_pair(game: &Game, identity: &Identity, server_key: PublicKey) -> [Connection; 2] {
    let (near, far) = Transport::pair().unwrap();
    let server = ConnectionOptions { identity: Some(identity), ..Default::default() };
    let client = ConnectionOptions { server_key: Some(server_key), ..Default::default() };
    [game.endpoint.open(near, &server).unwrap(), game.endpoint.open(far, &client).unwrap()]
}

#[test]
fn keys_come_back_from_their_texts_and_no_error_quotes_a_secret() {
    let identity = Identity::generate().unwrap();
    let (key, secret) = (identity.public_key(), identity.to_secret_text().unwrap());
    assert_eq!((key.to_string().parse(), format!("{identity:?}")), (Ok(key), format!("Identity({key})")));
    assert_eq!(Identity::parse(&secret).unwrap().public_key(), key);
    let file = env::temp_dir().join(format!("tickferry-Zoë-{}.key", process::id()));
    fs::write(&file, &secret).unwrap();
    let loaded = Identity::load(&file);
    fs::remove_file(&file).unwrap();
    assert_eq!(loaded.unwrap().public_key(), key);

    assert!(matches!(Identity::load(&file), Err(Error::Config(_))));
    let (damaged, digits) = (format!("{secret}\0"), secret.trim().rsplit(':').next().unwrap());
    assert!(matches!(Identity::parse(&damaged), Err(Error::Config(text)) if !text.contains(digits)));
    assert!(matches!(damaged.parse::<PublicKey>(), Err(Error::Misuse(text)) if !text.contains(digits)));
}

#[test]
fn one_option_at_each_end_is_enough_and_the_close_carries_its_code_and_text() {
    let (game, identity) = (Game::new(), Identity::generate().unwrap());
    let [server, client] = secure_pair(&game, &identity, identity.public_key());
    drop(identity);
    assert!(client.send(b"hello").unwrap().is_queued());
    assert!(server.send(b"welcome").unwrap().is_queued());
    assert_eq!([game.hear(server, 1), game.hear(client, 1)], [["hello"], ["welcome"]]);
    server.close_with_code(u32::MAX, "the match is over", Duration::ZERO).unwrap();
    assert_eq!(game.hear(server, 1), ["closed: local_close: the match is over (4294967295)"]);
    assert_eq!(game.hear(client, 1), ["closed: remote_close: the match is over (4294967295)"]);
}

#[test]
fn a_client_with_another_servers_key_gets_nothing_through() {
    let (game, identity) = (Game::new(), Identity::generate().unwrap());
    let [server, client] = secure_pair(&game, &identity, Identity::generate().unwrap().public_key());
    assert!(client.send(b"my password").unwrap().is_queued());
    for end in [server, client] {
        assert!(game.hear(end, 1)[0].starts_with("closed: wrong_server_key"));
    }
}

struct Lanes(Sender<u8>);

impl Carrier for Lanes {
    fn address(&self) -> String {
        "[2001:db8::7]:5000".into()
    }

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        inlet.set_quality(Duration::from_millis(42), 0.25);
        Ok(())
    }

    fn send(&mut self, _: &[u8], _: Reliability) -> io::Result<bool> {
        unreachable!()
    }

    fn send_on(&mut self, channel: u8, _: &[u8], _: Reliability) -> io::Result<bool> {
        Ok(self.0.send(channel).is_ok())
    }
}

#[test]
fn a_carrier_gets_each_channel_and_supplies_the_info() {
    let (game, (lane, lanes)) = (Game::new(), channel());
    let options = ConnectionOptions { format: Some("native"), cipher: Some("aes-gcm-datagram"), ..Default::default() };
    let connection = game.endpoint.open(Transport::new(Lanes(lane)).unwrap(), &options).unwrap();
    connection.enable_encryption(Direction::Both, &[7; 32]).unwrap();
    connection.activate().unwrap();
    let ConnectionInfo { address, rtt, loss, stale_packets, .. } = connection.info().unwrap();
    assert_eq!((&address[..], rtt, loss, stale_packets), ("[2001:db8::7]:5000", Duration::from_millis(42), 0.25, 0));

    let group = game.endpoint.group().unwrap();
    group.add(connection).unwrap();
    let on = |channel| SendOptions { channel, ..Default::default() };
    assert_eq!((connection.send_with(b"a", on(2)), group.send_with(b"b", on(3))), (Ok(SendResult::Queued), Ok(1)));
    assert!(matches!(connection.send_with(b"c", on(4)), Err(Error::Misuse(text)) if text.contains("limits.channels")));
    assert!(matches!(group.send_with(b"c", on(4)), Err(Error::Misuse(_))));
    connection.close("", Duration::ZERO).unwrap();
    game.hear(connection, 1);
    let used: Vec<u8> = lanes.try_iter().filter(|&channel| channel != 0).collect();
    assert_eq!((used, connection.info()), (vec![2, 3], None));
}

#[test]
fn admit_chooses_enets_peers_and_info_names_them() {
    let (game, drops) = (Game::new(), Drops::default());
    let [guest, cursed, stranger] =
        [(); 3].map(|()| EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap());
    let any_port = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0);
    let address_of = |host: &EnetHost| SocketAddrV4::new(Ipv4Addr::LOCALHOST, host.port());
    let (welcome, fatal, token) = (address_of(&guest), address_of(&cursed), drops.token());
    let admit = move |peer| {
        token.hold();
        assert_ne!(peer, fatal);
        peer == welcome
    };
    let host = EnetHost::listen_admitting(any_port, Default::default(), admit).unwrap();
    let dial = |from: &EnetHost| game.open(from.connect(address_of(&host)).unwrap());
    for refused in [&stranger, &cursed] {
        assert!(game.hear(dial(refused), 1)[0].contains("refused"));
    }
    let client = dial(&guest);
    let mut server = None;
    eventually(|| {
        server = host.accept().unwrap().map(|transport| game.open(transport));
        server.is_some()
    });
    assert_eq!(server.unwrap().info().unwrap().address, welcome.to_string());
    eventually(|| client.info().unwrap().rtt > Duration::ZERO);
    drop(host);
    assert_eq!(drops.count(), 1);

    let too_many = EnetHost::listen(any_port, EnetOptions { channels: 33, ..Default::default() });
    assert!(matches!(too_many, Err(Error::Misuse(text)) if text.contains("channels")));
}

#[test]
fn a_rate_is_left_as_it_was_or_lifted_or_replaced() {
    let game = Game::of(Runtime::new("network.async = false\nlog.level = 'off'\nlimits.packet_rate = 2").unwrap());
    let after_twenty_packets = |packet_rate, byte_rate| {
        let [server, client] = game.pair();
        server.set_rate_limits(RateLimits { packet_rate, byte_rate }).unwrap();
        server.activate().unwrap();
        for _ in 0..20 {
            assert!(client.send(b"step").unwrap().is_queued());
        }
        game.hear(server, 1).remove(0)
    };
    assert!(after_twenty_packets(None, Some(0)).contains("limits.packet_rate"));
    assert_eq!(after_twenty_packets(Some(0), None), "step");
    assert!(after_twenty_packets(Some(0), Some(1)).contains("this connection's byte_rate"));
}

fn lobby() -> Game {
    Game::of(Runtime::new("network.threads = 1\nlog.level = 'off'\n[sites.main]\n[sites.room]").unwrap())
}

#[test]
fn a_connection_moves_to_another_thread_with_its_waiting_packets() {
    let game = lobby();
    let [server, client] = game.pair();
    server.activate().unwrap();
    server.hold_input(true).unwrap();
    assert!(client.send(b"early").unwrap().is_queued());
    client.flush().unwrap();
    let (runtime, (ready, is_ready), (arrived, arrivals)) = (&game.runtime, channel(), channel());
    thread::scope(|scope| {
        let other = scope.spawn(move || {
            let (room, (closed, closes)) = (runtime.endpoint("room").unwrap(), channel());
            room.on_packet(|from, packet| drop(from.send(&[b"room: ", packet].concat()))).unwrap();
            room.on_close(move |_, why| closed.send(why.cause).unwrap()).unwrap();
            ready.send(()).unwrap();
            eventually(|| {
                room.drain();
                room.flush().unwrap();
                closes.try_recv().as_deref() == Ok("remote_close")
            });
        });
        is_ready.recv_timeout(PATIENCE).unwrap();
        let id = server.id();
        let on_arrival = move |player: Connection| {
            player.hold_input(false).unwrap();
            arrived.send((thread::current().id(), player.id())).unwrap();
        };
        assert_eq!(server.move_to("room", on_arrival), Ok(true));
        assert_eq!((server.send(b"x"), server.move_to("room", drop)), (Ok(SendResult::Closed), Ok(false)));
        assert!(client.send(b"late").unwrap().is_queued());
        assert_eq!(game.hear(client, 2), ["room: early", "room: late"]);
        assert_eq!(arrivals.try_recv(), Ok((other.thread().id(), id)));
        client.close("", Duration::ZERO).unwrap();
    });
}

#[test]
fn a_move_that_does_not_end_well_drops_its_closure_and_leaves_nothing_open() {
    let (game, drops) = (lobby(), Drops::default());
    let send_off = |connection: Connection| {
        let token = drops.token();
        connection.move_to("room", move |_| {
            token.hold();
            panic!("no seat");
        })
    };
    let ([first, first_far], [second, second_far]) = (game.pair(), game.pair());
    assert!(matches!(send_off(first), Err(Error::Misuse(text)) if text.contains("nobody holds")));
    assert_eq!((first.is_open(), drops.count()), (true, 1));

    let room = game.runtime.endpoint("room").unwrap();
    assert_eq!(send_off(first), Ok(true));
    room.drain_for(PATIENCE);
    assert!(game.hear(first_far, 1)[0].starts_with("closed: remote_close"));
    assert_eq!((send_off(second), drops.count()), (Ok(true), 2));
    drop(room);
    assert_eq!(drops.count(), 3);
    assert!(game.hear(second_far, 1)[0].starts_with("closed: remote_close"));
}

#[test]
fn without_quic_a_tracked_packet_is_not_known_to_arrive_and_nobody_is_redirected() {
    let game = Game::new();
    let [server, client] = game.pair();
    assert!(server.send_tracked(u64::MAX, b"state").unwrap().is_queued());
    assert_eq!(game.hear(client, 1), ["state"]);
    assert_eq!(game.hear(server, 1), [format!("lost {}", u64::MAX)]);
    assert_eq!(server.redirect("quic://localhost:1", None), Ok(false));
}

#[test]
fn each_channel_has_a_backlog_and_a_priority_and_a_kick_drops_what_waits() {
    let game = Game::new();
    let [server, client] = game.pair();
    assert_eq!(server.set_priority(2, -1), Ok(()));
    assert!(server.send_with(b"four", SendOptions { channel: 2, ..Default::default() }).unwrap().is_queued());
    assert_eq!((server.backlog(0), server.backlog(2)), (Ok(0), Ok(5)));
    assert!(server.backlog(4).is_err() && server.set_priority(4, 1).is_err());
    server.close_with(CloseOptions { discard_backlog: true, ..Default::default() }).unwrap();
    assert!(game.hear(client, 1)[0].starts_with("closed: "));
}
