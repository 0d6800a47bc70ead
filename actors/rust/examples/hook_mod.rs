//! A mod whose hooks are bare `extern "C"` functions, which are given no context. `main` stands in for the game, its
//! loader and a player.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tickferry::runtime::{ConnectOptions, Endpoint, GameLocal, Group, ListenOptions, Received, Runtime};
use tickferry::{DrainSite, Error};

/// All that only the game thread may touch.
struct Game {
    endpoint: Endpoint,
    players: Group,
    score: Cell<u8>,
    _runtime: Runtime,
}

static GAME: GameLocal<Game> = GameLocal::new();
static SITE: DrainSite = DrainSite::new();
static PORT: AtomicU16 = AtomicU16::new(0);

const TIMEOUT: Duration = Duration::from_secs(60);

/// On the game thread. A real mod would listen with an identity, and not in the clear.
fn start_game() -> Result<(), Error> {
    let runtime = Runtime::new("network.threads = 1")?;
    let endpoint = runtime.endpoint("main")?;
    let door = endpoint.listen("enet://127.0.0.1:0", ListenOptions { format: Some("raw"), ..Default::default() })?;
    PORT.store(door.port(), Ordering::Relaxed);
    // A handler reaches the game in the same way as a hook.
    endpoint.on_open(|player| {
        GAME.with(|game| game.players.add(player));
    })?;
    endpoint.on_packet(|_, _| on_goal())?;
    GAME.set(Game { players: endpoint.group()?, endpoint, score: Cell::new(0), _runtime: runtime })
}

/// The loader calls it on a thread of its own, once it has installed the hooks.
extern "C" fn on_load() -> bool {
    tickferry::start();
    SITE.post(start_game, TIMEOUT).wait() == Ok(Ok(()))
}

/// The engine calls it for each frame.
extern "C" fn on_tick() {
    SITE.drain();
    GAME.with(|game| {
        game.endpoint.drain();
        game.endpoint.flush()
    });
}

/// The engine may call it at any time. On another thread, or after the unload, it does nothing.
extern "C" fn on_goal() {
    GAME.with(|game| {
        game.score.set(game.score.get().saturating_add(1));
        game.players.send(&[game.score.get()])
    });
}

/// The loader calls it before it removes the hooks, since the game thread must drop what is its own.
extern "C" fn on_unload() -> bool {
    GAME.clear(TIMEOUT).is_ok() && tickferry::shutdown().is_ok()
}

/// Scores a goal, and gives the score that the mod announces.
fn play() -> Result<Received, Error> {
    let runtime = Runtime::new("network.async = false")?;
    let client = runtime.endpoint("main")?;
    let url = format!("enet://127.0.0.1:{}", PORT.load(Ordering::Relaxed));
    let server = client.connect(&url, &ConnectOptions { format: Some("raw"), ..Default::default() })?;
    assert!(server.send(b"shoot")?.is_queued());
    loop {
        client.flush()?;
        client.drain();
        match server.try_receive()? {
            Received::NoData => thread::sleep(Duration::from_millis(1)),
            last => return Ok(last),
        }
    }
}

fn main() {
    let hooked = Arc::new(AtomicBool::new(true));
    let still_hooked = Arc::clone(&hooked);
    let engine = thread::spawn(move || {
        while still_hooked.load(Ordering::Relaxed) {
            on_tick();
            thread::sleep(Duration::from_millis(1));
        }
    });
    for _load in 0..2 {
        assert!(on_load());
        on_goal(); // off the game thread, so it does not count
        assert_eq!(play(), Ok(Received::Packet(vec![1])));
        assert!(on_unload());
    }
    hooked.store(false, Ordering::Relaxed);
    engine.join().unwrap();
    println!("the mod has answered, and left nothing behind");
}

#[test]
fn it_loads_answers_and_unloads() {
    main();
}
