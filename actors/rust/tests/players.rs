//! What a server does with many players: broadcasts, groups, their data and their ends.
#![cfg(feature = "runtime")]

#[allow(dead_code)]
#[path = "support/game.rs"]
mod game;
mod support;

use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

use game::Game;
use support::{eventually, Drops, Token, PATIENCE};
use tickferry::runtime::*;
use tickferry::Error;

fn end(game: &Game, connection: Connection) {
    connection.close("", Duration::ZERO).unwrap();
    eventually(|| {
        game.endpoint.drain();
        connection.id().is_none()
    });
}

#[test]
fn a_broadcast_and_a_group_leave_out_who_is_skipped_or_gone() {
    let game = Game::new();
    let ([a, a_far], [b, b_far], [gone, _]) = (game.pair(), game.pair(), game.pair());
    let group = game.endpoint.group().unwrap();
    assert!([a, b, gone].into_iter().all(|member| group.add(member) == Ok(true)));
    end(&game, gone);
    assert!(group.members() == [a, b] || group.members() == [b, a]);

    let far_channel = SendOptions { channel: 200, ..Default::default() };
    assert!(matches!(game.endpoint.broadcast_with(&[a, b], b"lost", far_channel), Err(Error::Misuse(_))));
    assert!(matches!(group.send_except_with(a, b"lost", far_channel), Err(Error::Misuse(_))));
    assert_eq!((game.endpoint.broadcast(&[a, gone, b], b"all"), game.endpoint.broadcast(&[], b"none")), (Ok(2), Ok(0)));
    assert_eq!((group.send_except(a, b"not a"), group.send_except(gone, b"both")), (Ok(1), Ok(2)));
    assert_eq!(game.hear(a_far, 2), ["all", "both"]);
    assert_eq!(game.hear(b_far, 3), ["all", "not a", "both"]);
    drop(game);
    assert_eq!(group.members(), []);
}

#[test]
fn a_connection_has_one_value_of_each_type_until_its_close_handler_returns() {
    let (game, drops, (saved, saves)) = (Game::new(), Drops::default(), channel());
    let [player, other] = game.pair();
    assert_eq!([drops.token(), drops.token()].map(|token| player.set_data(token)), [Ok(true), Ok(true)]);
    assert_eq!((player.set_data(20_u32), drops.count()), (Ok(true), 1));
    assert_eq!(player.with_data(|health: &mut u32| std::mem::replace(health, 15)), Ok(Some(20)));
    assert_eq!((player.with_data(|_: &mut i32| ()), other.with_data(|_: &mut u32| ())), (Ok(None), Ok(None)));

    let save = move |gone: Connection, _| {
        if gone == player {
            saved.send((gone.take_data::<u32>(), gone.take_data::<u32>(), gone.with_data(|_: &mut Token| ()))).unwrap();
        }
    };
    game.endpoint.on_close(save).unwrap();
    end(&game, player);
    assert_eq!((saves.try_recv(), drops.count()), (Ok((Ok(Some(15)), Ok(None), Ok(Some(())))), 2));
    assert_eq!(
        (player.set_data(drops.token()), player.with_data(|_: &mut Token| ()), drops.count()),
        (Ok(false), Ok(None), 3)
    );
}

#[test]
fn a_value_that_is_lent_cannot_be_lent_again_taken_or_moved_and_outlasts_its_connection() {
    let (game, drops) = (Game::new(), Drops::default());
    let [player, _] = game.pair();
    player.set_data(drops.token()).unwrap();
    player.set_data(7_u8).unwrap();
    let lent = player.with_data(|_: &mut Token| {
        let is_refused = |error| matches!(error, Some(Error::Misuse(text)) if text.contains("still using"));
        assert!(is_refused(player.with_data(|_: &mut Token| ()).err()));
        assert!(is_refused(player.take_data::<Token>().err()));
        assert!(is_refused(player.move_to("main", |_| ()).err()));
        assert_eq!(player.take_data(), Ok(Some(7_u8)));
        end(&game, player);
        drops.count()
    });
    assert_eq!((lent, drops.count()), (Ok(Some(0)), 1));
}

#[test]
fn a_value_moves_with_its_connection_and_is_dropped_with_that_endpoint() {
    let game = Game::of(Runtime::new("network.threads = 1\n[sites.main]\n[sites.room]").unwrap());
    let (drops, (ready, is_ready), (seated, seats)) = (Drops::default(), channel(), channel());
    let ([player, _], runtime) = (game.pair(), &game.runtime);
    player.set_data((String::from("Ada"), drops.token())).unwrap();
    thread::scope(|scope| {
        let room = scope.spawn(move || {
            let (room, mut name) = (runtime.endpoint("room").unwrap(), None);
            ready.send(()).unwrap();
            eventually(|| {
                room.drain();
                name = seats.try_recv().ok();
                name.is_some()
            });
            name
        });
        is_ready.recv_timeout(PATIENCE).unwrap();
        let name_of = |player: Connection| player.with_data(|(name, _): &mut (String, Token)| name.clone());
        assert_eq!(player.move_to("room", move |player| seated.send(name_of(player)).unwrap()), Ok(true));
        assert_eq!((name_of(player), room.join().unwrap()), (Ok(None), Some(Ok(Some("Ada".into())))));
    });
    assert_eq!(drops.count(), 1);
}

#[test]
fn a_receive_gives_arrivals_and_tells_an_end_from_silence() {
    let runtime = Runtime::new("network.async = false").unwrap();
    let game = runtime.endpoint("main").unwrap();
    let (near, far) = Transport::pair().unwrap();
    let [server, client] = [near, far].map(|transport| game.open(transport, &Default::default()).unwrap());
    assert_eq!((server.try_receive(), server.close_reason()), (Ok(Received::NoData), None));

    assert!([b"one", b"two"].iter().all(|packet| client.send(*packet).unwrap().is_queued()));
    let before = Instant::now() - Duration::from_millis(1); // two clocks are compared only so well
    client.close("", Duration::ZERO).unwrap();
    let after = Instant::now();
    let arrivals = [b"one", b"two"].map(|packet| {
        assert_eq!(server.try_receive(), Ok(Received::Packet(packet.to_vec())));
        server.packet_info().unwrap().arrival
    });
    assert!((before..=after).contains(&arrivals[0]) && arrivals[0] == arrivals[1], "{before:?} {arrivals:?} {after:?}");
    assert_eq!((server.try_receive(), server.receive()), (Ok(Received::Ended), Ok(None)));
    assert_eq!(server.close_reason().map(|why| (why.kind, why.kind.is_fault())), Some((Cause::RemoteClose, false)));
    game.drain();
    assert_eq!((server.id(), server.try_receive(), server.receive()), (None, Ok(Received::Ended), Ok(None)));
}

#[test]
fn the_close_handler_can_match_on_the_cause() {
    let (game, (closed, reasons)) = (Game::new(), channel());
    let [client, server] = game.pair();
    game.endpoint.on_close(move |gone, why| closed.send((gone, why)).unwrap()).unwrap();
    assert!(client.send(b"poison").unwrap().is_queued());
    eventually(|| {
        game.endpoint.flush().unwrap();
        game.endpoint.drain();
        server.id().is_none()
    });
    let (_, why) = reasons.try_iter().find(|(gone, _)| *gone == server).unwrap();
    assert_eq!((why.kind, why.kind.is_fault(), why.kind.to_string()), (Cause::HandlerError, true, why.cause));
}
