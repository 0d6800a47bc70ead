//! A mod that follows the manual.

use std::future::Future;
use std::time::Duration;

use tickferry::{DrainResult, DrainSite, Error, Owner, Promise, Queue, Stats, Ticket};

static SITE: DrainSite = DrainSite::with_capacity(16).budget(Duration::MAX);

fn as_future<T>(ticket: Ticket<T>) -> impl Future<Output = Result<T, Error>> {
    ticket
}

#[test]
fn the_drain_queue() -> Result<(), Box<dyn std::error::Error>> {
    let second = Duration::from_secs(60);
    SITE.bind()?;
    let queue: Queue = SITE.queue();
    queue.on_wake(|| ())?;
    let owner: Owner = queue.owner()?;
    owner.handle("echo", |message: &[u8], promise: Promise| {
        let _: bool = if message.is_empty() { promise.fail("empty") } else { promise.fulfil(message) };
    })?;
    let (seven, echo) = (SITE.post(|| 7, second), queue.request("echo", b"a", second));
    let (once, cancelled) = (queue.request_once("key", "echo", b"", second), owner.post(|| (), second));
    assert!(cancelled.cancel() && cancelled.is_ready() && queue.on_game_thread());
    drop(as_future(cancelled));

    let DrainResult { peak, drained, left, reentered, wrong_thread, .. } = SITE.drain();
    assert_eq!((peak, drained, left, reentered, wrong_thread), (3, 3, 0, false, false));
    assert_eq!((seven.wait()?, echo.wait_late(second)?), (7, b"a".to_vec()));
    assert_eq!(once.wait(), Err(Error::Failed("empty".into())));
    assert!(!queue.enqueue(|| (), second).unwrap_err().started());
    let Stats { drain_calls, drained, peak_depth, depth, failed, .. } = SITE.stats();
    assert_eq!((drain_calls, drained, peak_depth, depth, failed), (1, 3, 4, 0, 1));
    assert!(owner.revoke() && queue.close() == 0);

    #[cfg(feature = "runtime")]
    connections().and_then(|()| real_time())?;
    Ok(tickferry::shutdown()?)
}

#[cfg(feature = "runtime")]
fn connections() -> Result<(), Error> {
    use tickferry::runtime::*;

    let runtime = Runtime::with_options("network.async = false\ncodec.format = 'bedrock'", RuntimeOptions::default())?;
    let game: Endpoint = runtime.endpoint("main")?;
    let (near, far) = Transport::pair()?;
    let server: Connection = game.open(near, &ConnectionOptions { name: Some("a"), ..Default::default() })?;
    let client = game.open(far, &ConnectionOptions { is_client: true, ..Default::default() })?;
    for end in [server, client] {
        end.enable_compression(Direction::Both, CompressionOptions { level: 6, ..Default::default() })?;
        end.enable_encryption(Direction::Both, &[1; 32])?;
        end.hold_input(false)?;
        end.activate()?;
    }
    let hook: HookId = game.add_hook(Direction::Inbound, None, |_, packet| Verdict::Replace(packet.repeat(2)))?;
    let group: Group = game.group()?;
    assert!(group.add(client)? && group.send(b"a")? == 1 && client.flush()?);
    assert_eq!((server.receive()?, game.remove_hook(hook)), (Some(b"aa".to_vec()), true));
    assert!(runtime.snapshot()?.contains("connections") && runtime.ports().inspector == 0);
    server.set_name("Steve")?;
    assert!(runtime.snapshot()?.contains("Steve"));
    assert!(matches!(runtime.reload("", None), Err(Error::Config(text)) if text.contains("network.async")));
    runtime.reload("[a]\nnetwork.async = false\ncodec.format = 'bedrock'\nlimits.max_batch = 4", Some("a"))?;
    assert_eq!(server.send(b"too long")?, SendResult::TooLarge);
    let id: u64 = server.id().unwrap();
    assert!(runtime.start_recording(id).is_err() && !runtime.stop_recording(id));
    server.abort("enough")?;
    assert_eq!(server.send(b"a")?, SendResult::Closed);
    let report: ShutdownReport = runtime.shutdown(Duration::from_secs(60))?;
    assert!(report.stuck.is_empty());
    Ok(())
}

#[cfg(feature = "runtime")]
fn real_time() -> Result<(), Error> {
    use std::net::{Ipv4Addr, SocketAddrV4};
    use std::sync::mpsc::channel;
    use std::{io, thread};
    use tickferry::runtime::*;

    struct Void;
    impl Carrier for Void {
        fn address(&self) -> String {
            "void".into()
        }
        fn start(&mut self, inlet: Inlet) -> io::Result<()> {
            inlet.set_quality(Duration::from_secs(1), 0.5);
            Ok(())
        }
        fn send(&mut self, _: &[u8], _: Reliability) -> io::Result<bool> {
            Ok(true)
        }
        fn send_on(&mut self, _channel: u8, frame: &[u8], reliability: Reliability) -> io::Result<bool> {
            self.send(frame, reliability)
        }
    }

    let identity: Identity = Identity::parse(&Identity::generate()?.to_secret_text()?)?;
    let key: PublicKey = identity.public_key().to_string().parse()?;
    assert!(Identity::load("absent.key").is_err());
    let options = EnetOptions { channels: 2, ..Default::default() };
    let admit = |peer: SocketAddrV4| peer.ip().is_loopback();
    assert_ne!(EnetHost::listen_admitting(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0), options, admit)?.port(), 0);

    let runtime = Runtime::new("network.async = false\n[sites.lobby]\n[sites.room]")?;
    let (lobby, room) = (runtime.endpoint("lobby")?, runtime.endpoint("room")?);
    let info = lobby.open(Transport::new(Void)?, &Default::default())?.info().unwrap();
    let ConnectionInfo { address, rtt, loss, stale_packets, .. } = info;
    assert_eq!((&address[..], rtt, loss, stale_packets), ("void", Duration::from_secs(1), 0.5, 0));

    let ((near, far), (closed, codes)) = (Transport::pair()?, channel());
    let server = lobby.open(near, &ConnectionOptions { identity: Some(&identity), ..Default::default() })?;
    let client = lobby.open(far, &ConnectionOptions { server_key: Some(key), ..Default::default() })?;
    server.set_rate_limits(RateLimits { packet_rate: Some(100), ..Default::default() })?;
    assert_eq!(client.send_with(b"a", SendOptions { channel: 1, ..Default::default() })?, SendResult::Queued);
    lobby.on_packet(|_, _| ())?;
    lobby.on_close(move |_, CloseReason { code, .. }| closed.send(code).unwrap())?;
    room.on_packet(|from, _| from.close_with_code(7, "full", Duration::ZERO).unwrap())?;
    let here = thread::current().id();
    assert!(server.move_to("room", move |_: Connection| assert_eq!(thread::current().id(), here))?);
    for game in [&lobby, &room].repeat(10) {
        game.drain_for(Duration::MAX);
        game.flush()?;
    }
    assert_eq!(codes.try_recv(), Ok(7));
    Ok(())
}

/// The rest of the interface, which only has to compile.
#[allow(dead_code)]
mod surface {
    use super::*;

    static PLAIN: DrainSite = DrainSite::new();

    fn queue() -> impl Sized {
        use Error::*;
        let Stats { wrong_thread_drains, drain_time, submitted, full, timed_out, oldest_wait, .. } =
            PLAIN.queue().stats();
        let _: ([u64; 4], [Duration; 2]) =
            ([wrong_thread_drains, submitted, full, timed_out], [drain_time, oldest_wait]);
        let with_text = [Full, Misuse, Config, System].map(|error| error(String::new()));
        let plain = [
            Closed { started: false },
            WouldDeadlock { started: false },
            Cancelled,
            TimedOut,
            StillRunning,
            NoHandler,
            Dropped,
        ];
        (DrainSite::default(), with_text, plain)
    }

    #[cfg(feature = "runtime")]
    mod runtime {
        use super::*;
        use std::io;
        use std::net::SocketAddrV4;
        use tickferry::runtime::*;

        struct Polled;
        impl Carrier for Polled {
            const WORKER_MAY_SEND: bool = true;
            const POLLED: bool = true;
            const CAN_PAUSE: bool = true;

            fn start(&mut self, inlet: Inlet) -> io::Result<()> {
                let _: bool =
                    matches!(inlet.feed(b"a"), Ok(FeedResult::Accepted | FeedResult::Paused | FeedResult::Closed));
                inlet.set_backlog(0);
                inlet.writable();
                inlet.failed("why");
                inlet.closed();
                Ok(())
            }
            fn send(&mut self, _: &[u8], reliability: Reliability) -> io::Result<bool> {
                use Reliability::*;
                Ok([ReliableOrdered, Reliable, UnreliableSequenced, Unreliable].contains(&reliability))
            }
            fn receive(&mut self, _frame: &mut Vec<u8>) -> io::Result<bool> {
                Ok(false)
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
            fn barrier(&mut self) -> io::Result<()> {
                Ok(())
            }
            fn resume(&mut self) -> io::Result<()> {
                Ok(())
            }
            fn close(&mut self) -> io::Result<()> {
                Ok(())
            }
        }

        fn start() -> Result<Queue, Error> {
            let log = |level, _: &str| {
                assert!([LogLevel::Debug, LogLevel::Info, LogLevel::Warning, LogLevel::Error].contains(&level))
            };
            let mut options = RuntimeOptions { table: Some("a"), ..Default::default() };
            options.log = Some(Box::new(log));
            let runtime = Runtime::load("server.toml", options)?;
            let Ports { operations, remote, .. } = runtime.ports();
            let report = runtime.shutdown(Duration::ZERO)?;
            let _: (bool, [u16; 2]) = (report.complete, [operations, remote]);
            let _: [usize; 3] = [report.jobs_never_ran, report.connections_closed, report.connections_left];
            let _: [usize; 2] = [report.unsent_bytes, report.unsent_open_batches];
            runtime.queue("main")
        }

        fn connect(game: &Endpoint, address: SocketAddrV4) -> Result<Connection, Error> {
            let enet =
                || EnetOptions { max_connections: 1, max_frame: 1, timeout: Duration::MAX, ..Default::default() };
            let _: Option<Transport> = EnetHost::listen(address, enet())?.accept()?;
            let options = ConnectionOptions {
                pool: Some("a"),
                format: Some("native"),
                compression: Some("lz4"),
                cipher: Some("none"),
                piece_size: Some(0),
                server_key: Some(PublicKey([0; 32])),
                ..Default::default()
            };
            game.open(EnetHost::client(*address.ip(), enet())?.connect(address)?, &options)
        }

        fn play(game: &Endpoint, player: Connection, group: &Group) -> Result<DrainResult, Error> {
            game.on_writable(|_: Connection| ())?;
            game.on_close(|_, CloseReason { cause, detail, .. }| drop::<[String; 2]>([cause, detail]))?;
            game.add_hook(
                Direction::Outbound,
                None,
                |to, _| if to.is_open() { Verdict::Pass } else { Verdict::Cancel },
            )?;
            let compression =
                CompressionOptions { algorithm: Some("lz4"), threshold: 1, no_id_byte: true, ..Default::default() };
            player.enable_compression(Direction::Both, compression)?;
            player.set_rate_limits(RateLimits { byte_rate: Some(1), ..Default::default() })?;
            let how = SendOptions { reliability: Reliability::Reliable, incompressible: true, ..Default::default() };
            let _: [usize; 2] = [group.send_with(b"a", how)?, group.size()];
            let _: [bool; 2] = [group.remove(player)?, player.flush_then(|_sent: bool| ())?];
            let _ = [SendResult::Queued, SendResult::Congested, SendResult::Cancelled, SendResult::Full];
            player.close("bye", Duration::ZERO)?;
            Ok(game.drain())
        }
    }
}
