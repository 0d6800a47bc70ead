//! A mod as it was written for 0.2.0.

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

    let runtime = Runtime::with_options("network.async = false", RuntimeOptions::default())?;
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
    client.send_with(b"a", SendOptions { channel: 1, ..Default::default() })?;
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
