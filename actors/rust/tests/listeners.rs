#![cfg(feature = "runtime")]

#[allow(dead_code)]
#[path = "support/game.rs"]
mod game;
mod support;

use game::Game;
use tickferry::runtime::*;
use tickferry::Error;

fn dial(game: &Game, door: &Listener, options: &ConnectOptions) -> Connection {
    game.endpoint.connect(&format!("enet://localhost:{}", door.port()), options).unwrap()
}

#[test]
fn a_listener_is_secure_or_refused_and_outlives_its_handle() {
    let (game, identity) = (Game::new(), Identity::generate().unwrap());
    let clear = game.endpoint.listen("enet://127.0.0.1:0", Default::default());
    assert!(matches!(clear, Err(Error::Misuse(text)) if text.contains("in the clear")));

    let options = ListenOptions { identity: Some(&identity), ..Default::default() };
    let door = game.endpoint.listen("enet://127.0.0.1:0", options).unwrap();
    let how = SendOptions { channel: 2, ..Default::default() };
    game.endpoint.on_open(move |player| assert!(player.send_with(b"welcome", how).unwrap().is_queued())).unwrap();
    let client = dial(&game, &door, &ConnectOptions { server_key: Some(identity.public_key()), ..Default::default() });
    drop(door);
    assert_eq!(game.hear(client, 1), ["welcome"]);
    assert_eq!(client.packet_info().map(|info| (info.packet_type, info.channel)), Some((b'w'.into(), 2)));
}

#[test]
fn a_configured_listener_can_stop_and_a_filter_can_refuse() {
    let toml = "log.level = 'off'\nlisteners.players = {url = 'enet://127.0.0.1:0', format = 'raw'}";
    let game = Game::of(Runtime::new(toml).unwrap());
    let raw = ConnectOptions { format: Some("raw"), ..Default::default() };
    let door = game.runtime.listener("players").unwrap();
    door.stop_accepting();
    assert!(game.hear(dial(&game, &door, &raw), 1)[0].contains("not accepting"));

    let options = ListenOptions { format: Some("raw"), admit: Some(Box::new(|_| false)), ..Default::default() };
    let guarded = game.endpoint.listen("enet://127.0.0.1:0", options).unwrap();
    assert!(game.hear(dial(&game, &guarded, &raw), 1)[0].contains("refused"));
}

#[test]
fn origins_and_text_are_checked_against_the_scheme() {
    let (game, url, format) = (Game::new(), "enet://127.0.0.1:1", Some("raw"));
    let origins = ListenOptions { format, origins: Some("https://example.com"), ..Default::default() };
    assert!(matches!(game.endpoint.listen(url, origins), Err(Error::Misuse(why)) if why.contains("no browser")));
    let text = ListenOptions { format, text: true, ..Default::default() };
    assert!(matches!(game.endpoint.listen(url, text), Err(Error::Misuse(why)) if why.contains("text messages")));
    let text = ConnectOptions { format, text: true, ..Default::default() };
    assert!(matches!(game.endpoint.connect(url, &text), Err(Error::Misuse(why)) if why.contains("text messages")));
}
