//! A mod sends, and then drops all that it has, in every order and from every place. It is a program of its own, with
//! one test, since it counts the process's threads.
#![cfg(feature = "runtime")]

mod support;

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::mpsc::{channel, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use support::{eventually, PATIENCE};
use tickferry::runtime::*;
use tickferry::{DrainSite, Error};

/// How the mod reaches its peer.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Link {
    EnetHost,
    /// It sends before the secure handshake has begun.
    Dialled(&'static str),
    Accepted,
    MemoryPair,
    /// Only the game thread may call it, and it is secure, so it needs drains twice over.
    PolledCarrier,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Runtime,
    Endpoint,
    Host,
    /// The group, the listener, an inlet and a transport that was never opened.
    Rest,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    GameThread,
    /// Whatever is `Send`.
    AnotherThread,
    Job,
    SendHook,
    /// All but the endpoint, which is dropped first, belong to one of its handlers.
    Handler,
}

/// Each sender's packets: two of its own, and one through a group.
const PACKETS: usize = 3;

type Tally = Arc<Mutex<HashMap<String, usize>>>;
type Order = Box<dyn FnOnce(&Endpoint, &Identity) + Send>;

/// The other end, on a thread of its own. It counts packets by the text that they begin with.
struct Peer {
    orders: Sender<Order>,
    thread: thread::JoinHandle<()>,
    tally: Tally,
    key: PublicKey,
}

impl Peer {
    fn new() -> Self {
        let ((orders, inbox), tally) = (channel::<Order>(), Tally::default());
        let (identity, counted) = (Identity::generate().unwrap(), tally.clone());
        let key = identity.public_key();
        let thread = thread::spawn(move || {
            let runtime = Runtime::new("network.threads = 1\nlog.level = 'off'").unwrap();
            let game = runtime.endpoint("main").unwrap();
            let count = move |_, packet: &[u8]| {
                *counted.lock().unwrap().entry(String::from_utf8_lossy(packet).trim_end().into()).or_default() += 1
            };
            game.on_packet(count).unwrap();
            loop {
                match inbox.try_recv() {
                    Ok(order) => order(&game, &identity),
                    Err(TryRecvError::Empty) => thread::sleep(Duration::from_micros(200)),
                    Err(TryRecvError::Disconnected) => break,
                }
                game.drain();
                game.flush().unwrap();
            }
        });
        Self { orders, thread, tally, key }
    }

    fn ask<T: Send + 'static>(&self, work: impl FnOnce(&Endpoint, &Identity) -> T + Send + 'static) -> T {
        let (answer, answered) = channel();
        self.orders.send(Box::new(move |game, identity| answer.send(work(game, identity)).unwrap())).unwrap();
        answered.recv_timeout(PATIENCE).unwrap()
    }

    /// Gives the port, or 0 for a link that needs none.
    fn listen(&self, link: Link) -> u16 {
        self.ask(move |game, identity| {
            let (scheme, options) = match link {
                Link::EnetHost => ("enet", ListenOptions { format: Some("raw"), ..Default::default() }),
                Link::Dialled(scheme) => (scheme, ListenOptions { identity: Some(identity), ..Default::default() }),
                _ => return 0,
            };
            game.listen(&format!("{scheme}://127.0.0.1:0"), options).unwrap().port()
        })
    }

    /// Ends it, and gives those senders whose packets have not all come.
    fn finish(self, senders: Vec<String>) -> Vec<String> {
        let short = |sender: &String| self.tally.lock().unwrap().get(sender) != Some(&PACKETS);
        let began = Instant::now();
        while senders.iter().any(short) && began.elapsed() < PATIENCE {
            thread::yield_now();
        }
        let lost = senders.into_iter().filter(short).collect();
        drop(self.orders);
        self.thread.join().unwrap();
        lost
    }
}

fn raw() -> ConnectionOptions<'static> {
    ConnectionOptions { format: Some("raw"), ..Default::default() }
}

struct Pipe {
    to: Sender<Vec<u8>>,
    from: Receiver<Vec<u8>>,
    inlet: Option<Sender<Inlet>>,
}

impl Carrier for Pipe {
    const POLLED: bool = true;

    fn start(&mut self, inlet: Inlet) -> io::Result<()> {
        if let Some(wanted) = self.inlet.take() {
            wanted.send(inlet).unwrap();
        }
        Ok(())
    }

    fn send(&mut self, frame: &[u8], _: Reliability) -> io::Result<bool> {
        let _ = self.to.send(frame.to_vec());
        Ok(true)
    }

    fn receive(&mut self, frame: &mut Vec<u8>) -> io::Result<bool> {
        match self.from.try_recv() {
            Err(TryRecvError::Disconnected) => Err(io::ErrorKind::BrokenPipe.into()),
            next => Ok(next.map(|next| *frame = next).is_ok()),
        }
    }
}

fn pipes(inlet: Option<Sender<Inlet>>) -> [Transport; 2] {
    let ((there, from_here), (back, from_there)) = (channel(), channel());
    [Pipe { to: there, from: from_there, inlet }, Pipe { to: back, from: from_here, inlet: None }]
        .map(|pipe| Transport::new(pipe).unwrap())
}

fn local(port: u16) -> SocketAddrV4 {
    SocketAddrV4::new(Ipv4Addr::LOCALHOST, port)
}

fn over_enet(game: &Endpoint, host: &EnetHost, port: u16) -> Connection {
    let connection = game.open(host.connect(local(port)).unwrap(), &raw()).unwrap();
    connection.activate().unwrap();
    connection
}

fn send_all(connection: Connection, group: &Group, sender: &str) {
    assert!(connection.send(sender.as_bytes()).unwrap().is_queued());
    assert_eq!((group.add(connection), group.send(sender.as_bytes())), (Ok(true), Ok(1)));
    assert!(connection.send(format!("{sender:20000}").as_bytes()).unwrap().is_queued());
}

enum Held {
    Here(Box<dyn Any>),
    Anywhere(Box<dyn Send>),
}

thread_local!(static PARTS: RefCell<Vec<Held>> = RefCell::default());
static SITE: DrainSite = DrainSite::new();

#[derive(Debug)]
struct Trial {
    link: Link,
    with_loops: bool,
    flushed: bool,
    place: Place,
    order: Vec<Part>,
}

impl Trial {
    fn run(&self, peer: &Peer, port: u16) {
        let loops = if self.with_loops { "threads = 1" } else { "async = false" };
        let runtime = Runtime::new(&format!("network.{loops}\nlog.level = 'off'")).unwrap();
        let game = runtime.endpoint("main").unwrap();
        let (mut host, mut door) = (None, None);
        let connection = match self.link {
            Link::EnetHost => {
                over_enet(&game, host.insert(EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap()), port)
            }
            Link::Dialled(scheme) => {
                let options = ConnectOptions { server_key: Some(peer.key), ..Default::default() };
                game.connect(&format!("{scheme}://127.0.0.1:{port}"), &options).unwrap()
            }
            Link::Accepted => {
                let options = ListenOptions { format: Some("raw"), ..Default::default() };
                let url = format!(
                    "enet://127.0.0.1:{}",
                    door.insert(game.listen("enet://127.0.0.1:0", options).unwrap()).port()
                );
                peer.ask(move |game, _| {
                    game.connect(&url, &ConnectOptions { format: Some("raw"), ..Default::default() }).map(drop).unwrap()
                });
                let (opened, arrivals) = channel();
                game.on_open(move |player| opened.send(player).unwrap()).unwrap();
                let mut player = None;
                eventually(|| {
                    game.drain();
                    player = arrivals.try_recv().ok();
                    player.is_some()
                });
                player.unwrap()
            }
            Link::MemoryPair | Link::PolledCarrier => {
                let [near, far] = match self.link {
                    Link::MemoryPair => Transport::pair().map(|(near, far)| [near, far]).unwrap(),
                    _ => pipes(None),
                };
                peer.ask(move |game, identity| {
                    game.open(far, &ConnectionOptions { identity: Some(identity), ..Default::default() })
                        .map(drop)
                        .unwrap()
                });
                game.open(near, &ConnectionOptions { server_key: Some(peer.key), ..Default::default() }).unwrap()
            }
        };
        let (wanted, inlets) = channel();
        let [near, never_opened] = pipes(Some(wanted));
        let (trigger, group) = (game.open(near, &raw()).unwrap(), game.group().unwrap());
        let drop_all = |_, _: &[u8]| {
            drop(PARTS.with(RefCell::take));
            Verdict::Pass
        };
        game.add_hook(Direction::Outbound, Some(&[0]), drop_all).unwrap();

        send_all(connection, &group, &format!("{self:?}"));
        if self.flushed {
            game.flush().unwrap();
        }
        let mut parts = vec![
            (Part::Runtime, Held::Anywhere(Box::new(runtime))),
            (Part::Endpoint, Held::Here(Box::new(game))),
            (Part::Host, Held::Anywhere(Box::new(host))),
            (Part::Rest, Held::Here(Box::new(group))),
            (Part::Rest, Held::Anywhere(Box::new((door, inlets.recv().unwrap(), never_opened)))),
        ];
        parts.sort_by_key(|(part, _)| self.order.iter().position(|each| each == part));
        self.drop_in_order(parts.into_iter().map(|(_, held)| held).collect(), trigger);
    }

    fn drop_in_order(&self, parts: Vec<Held>, trigger: Connection) {
        match self.place {
            Place::GameThread => drop(parts),
            Place::AnotherThread => parts.into_iter().for_each(|part| {
                if let Held::Anywhere(part) = part {
                    thread::spawn(move || drop(part)).join().unwrap();
                }
            }),
            Place::Handler => {
                let is_endpoint = |part: &Held| matches!(part, Held::Here(part) if part.is::<Endpoint>());
                let (mut game, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_endpoint);
                if let Some(Held::Here(game)) = game.pop() {
                    game.downcast::<Endpoint>().unwrap().on_writable(move |_| assert!(!others.is_empty())).unwrap();
                }
            }
            Place::Job => {
                PARTS.with(|slot| slot.replace(parts));
                let job = SITE.post(|| drop(PARTS.with(RefCell::take)), PATIENCE);
                SITE.drain();
                job.wait().unwrap();
            }
            Place::SendHook => {
                PARTS.with(|slot| slot.replace(parts));
                let _ = trigger.send(&[0]).unwrap();
                assert!(PARTS.with(|slot| slot.borrow().is_empty()));
            }
        }
    }
}

fn orders_of(parts: &[Part]) -> Vec<Vec<Part>> {
    if parts.is_empty() {
        return vec![vec![]];
    }
    let without = |first: Part| parts.iter().copied().filter(|part| *part != first).collect::<Vec<_>>();
    let led_by = |&first: &Part| orders_of(&without(first)).into_iter().map(move |rest| [vec![first], rest].concat());
    parts.iter().flat_map(led_by).collect()
}

fn every_order_over(link: Link, place: Place) -> Vec<String> {
    let peer = Peer::new();
    let port = peer.listen(link);
    let parts = [Part::Runtime, Part::Endpoint, Part::Rest, Part::Host];
    let mut senders = vec![];
    for order in orders_of(if link == Link::EnetHost { &parts } else { &parts[..3] }) {
        for (with_loops, flushed) in [(true, true), (true, false), (false, true), (false, false)] {
            let trial = Trial { link, with_loops, flushed, place, order: order.clone() };
            trial.run(&peer, port);
            senders.push(format!("{trial:?}"));
        }
    }
    peer.finish(senders)
}

/// Both game threads send after the runtime and the host have been dropped, and neither flushes.
fn with_two_game_threads() -> Vec<String> {
    let peer = Peer::new();
    let port = peer.listen(Link::EnetHost);
    let runtime = Runtime::new("network.threads = 1\nlog.level = 'off'\n[sites.lobby]\n[sites.room]").unwrap();
    let shared = Arc::new((runtime, EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap()));
    let queue = shared.0.queue("room").unwrap();
    let games = ["lobby", "room"].map(|site| {
        let (shared, (go, may_go)) = (shared.clone(), channel::<()>());
        let game = thread::spawn(move || {
            let game = shared.0.endpoint(site).unwrap();
            let connection = over_enet(&game, &shared.1, port);
            drop(shared);
            may_go.recv_timeout(PATIENCE).unwrap();
            send_all(connection, &game.group().unwrap(), site);
        });
        (go, game)
    });
    eventually(|| Arc::strong_count(&shared) == 1);
    drop(shared);
    assert_eq!(queue.post(|| (), PATIENCE).wait(), Err(Error::Closed { started: false }));
    for (go, game) in games {
        go.send(()).unwrap();
        game.join().unwrap();
    }
    peer.finish(vec!["lobby".into(), "room".into()])
}

/// A game thread that goes on ticking hears of the end, as it would if it had dropped the runtime itself.
fn with_a_game_that_ticks_on() -> Vec<String> {
    let peer = Peer::new();
    let runtime = Runtime::new("network.threads = 1\nlog.level = 'off'").unwrap();
    let (game, host) =
        (runtime.endpoint("main").unwrap(), EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap());
    let (connection, (closed, causes)) = (over_enet(&game, &host, peer.listen(Link::EnetHost)), channel());
    game.on_close(move |_, why| closed.send(why.cause).unwrap()).unwrap();
    send_all(connection, &game.group().unwrap(), "ticking");
    thread::spawn(move || drop(runtime)).join().unwrap();
    eventually(|| {
        game.drain();
        connection.id().is_none()
    });
    assert_eq!(causes.try_recv().unwrap(), "shutdown");
    peer.finish(vec!["ticking".into()])
}

/// All is left in a thread-local, for the game thread's end.
fn with_the_game_thread() -> Vec<String> {
    let peer = Peer::new();
    let port = peer.listen(Link::EnetHost);
    let game = thread::spawn(move || {
        let runtime = Runtime::new("network.threads = 1\nlog.level = 'off'").unwrap();
        let host = EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap();
        let game = runtime.endpoint("main").unwrap();
        send_all(over_enet(&game, &host, port), &game.group().unwrap(), "ending");
        PARTS.with(|slot| slot.replace(vec![Held::Here(Box::new((host, runtime, game)))]));
    });
    game.join().unwrap();
    peer.finish(vec!["ending".into()])
}

/// The host is dropped by its own filter, and the runtime by its own log.
fn on_their_own_threads() -> Vec<String> {
    type Slot = Arc<Mutex<Option<Box<dyn Send>>>>;
    let (for_host, for_runtime) = (Slot::default(), Slot::default());
    let (in_filter, in_log) = (for_host.clone(), for_runtime.clone());
    let host =
        EnetHost::listen_admitting(local(0), Default::default(), move |_| in_filter.lock().unwrap().take().is_none())
            .unwrap();
    let port = host.port();
    *for_host.lock().unwrap() = Some(Box::new(host));
    let dialler = EnetHost::client(Ipv4Addr::LOCALHOST, Default::default()).unwrap();
    let _call = dialler.connect(local(port)).unwrap();
    eventually(|| for_host.lock().unwrap().is_none());

    let mut filled = for_runtime.lock().unwrap();
    let log = Box::new(move |_, _: &str| drop(in_log.lock().unwrap().take()));
    let runtime =
        Runtime::with_options("network.threads = 1", RuntimeOptions { log: Some(log), ..Default::default() }).unwrap();
    let game = runtime.endpoint("main").unwrap();
    let [near, _] = pipes(None);
    let broken = game.open(near, &raw()).unwrap();
    eventually(|| {
        game.drain();
        broken.id().is_none()
    });
    drop(game);
    *filled = Some(Box::new(runtime));
    drop(filled);
    eventually(|| for_runtime.lock().unwrap().is_none());
    vec![]
}

/// Where there is no /proc, only `shutdown()` tells of threads that are left.
fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").map_or(0, |tasks| if cfg!(windows) { 0 } else { tasks.count() })
}

#[test]
fn no_order_of_drops_loses_a_packet_or_leaves_a_thread() {
    let before = threads();
    let check = |what: &str, lost: Vec<String>| {
        assert!(lost.is_empty(), "{what}: {} lost packets: {lost:#?}", lost.len());
        eventually(|| threads() == before);
    };
    let links = [Link::PolledCarrier, Link::EnetHost, Link::Accepted, Link::MemoryPair];
    let links = links.into_iter().chain(["enet", "quic", "ws"].map(Link::Dialled));
    // Wine starts threads and sockets too slowly for them all.
    for link in links.take(if cfg!(windows) { 1 } else { usize::MAX }) {
        for place in [Place::GameThread, Place::AnotherThread, Place::Job, Place::SendHook, Place::Handler] {
            check(&format!("{link:?}, {place:?}"), every_order_over(link, place));
        }
    }
    check("two game threads", with_two_game_threads());
    check("a game that ticks on", with_a_game_that_ticks_on());
    if !cfg!(windows) {
        check("the game thread's end", with_the_game_thread());
    }
    let lost = on_their_own_threads();
    assert_eq!(tickferry::shutdown(), Ok(()));
    check("their own threads", lost);
}
