#![cfg(feature = "runtime")]

#[allow(dead_code)]
#[path = "support/game.rs"]
mod game;
mod support;

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs, process};

use game::Game;
use tickferry::runtime::*;
use tickferry::Error;

const SECRET: &str = "a secret that is long enough for HS256";

/// A game whose listeners ask for tokens.
struct Guarded {
    game: Game,
    identity: Identity,
    key_file: PathBuf,
    opened: Rc<Cell<Option<Connection>>>,
    link: LinkSimulation,
}

impl Guarded {
    fn new(test: &str) -> Self {
        let key_file = env::temp_dir().join(format!("tickferry-{}-{test}", process::id()));
        fs::write(&key_file, SECRET).unwrap();
        let (game, opened) = (Game::new(), Rc::new(Cell::new(None)));
        let noted = opened.clone();
        game.endpoint.on_open(move |player| noted.set(Some(player))).unwrap();
        Self { game, identity: Identity::generate().unwrap(), key_file, opened, link: Default::default() }
    }

    /// Gives its URL.
    fn listen(&self, audience: &str) -> String {
        let options = ListenOptions {
            identity: Some(&self.identity),
            token_key_file: self.key_file.to_str(),
            audience: Some(audience),
            simulate: self.link,
            ..Default::default()
        };
        format!("quic://127.0.0.1:{}", self.game.endpoint.listen("quic://127.0.0.1:0", options).unwrap().port())
    }

    fn token_for(&self, audience: &str) -> String {
        let options = TokenOptions {
            subject: "ada",
            audience,
            lifetime: Duration::from_secs(600),
            claims: Some(r#"{"team": "red"}"#),
        };
        TokenKey::load(&self.key_file).unwrap().issue(&options).unwrap()
    }

    fn dial(&self, url: &str, audience: &str) -> Connection {
        let token = self.token_for(audience);
        let options = ConnectOptions {
            server_key: Some(self.identity.public_key()),
            token: Some(&token),
            simulate: Some(self.link),
            ..Default::default()
        };
        assert!(!format!("{options:?}").contains(&token));
        self.game.endpoint.connect(url, &options).unwrap()
    }

    fn newcomer(&self) -> Connection {
        support::eventually(|| {
            self.game.endpoint.flush().unwrap();
            self.game.endpoint.drain();
            self.opened.get().is_some()
        });
        self.opened.take().unwrap()
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.key_file);
    }
}

#[test]
fn only_a_ticket_holder_gets_in_and_the_game_reads_its_claims() {
    let server = Guarded::new("claims");
    let url = server.listen("eu1");
    assert!(server.game.hear(server.dial(&url, "us1"), 1)[0].starts_with("closed: bad_token"));
    let client = server.dial(&url, "eu1");
    let claims = server.newcomer().claims().unwrap();
    assert_eq!(claims.subject, "ada");
    assert!(!claims.id.is_empty() && claims.json.contains("red") && claims.json.contains(&claims.expires.to_string()));
    assert_eq!(client.claims(), None);
}

#[test]
fn a_bad_key_or_option_makes_no_token() {
    assert!(matches!(TokenKey::parse("short"), Err(Error::Config(_))));
    let key = TokenKey::parse(SECRET).unwrap();
    assert!(matches!(key.issue(&Default::default()), Err(Error::Misuse(why)) if why.contains("subject")));
}

#[test]
fn a_receipt_comes_over_a_simulated_link_that_the_info_describes() {
    let mut server = Guarded::new("receipt");
    server.link.delay = Duration::from_millis(10);
    let client = server.dial(&server.listen("eu1"), "eu1");
    let player = server.newcomer();
    assert!(player.send_tracked_with(9, b"map", Default::default()).unwrap().is_queued());
    assert_eq!(server.game.hear(client, 1), ["map"]);
    assert_eq!(server.game.hear(player, 1), ["arrived 9"]);
    let info = player.info().unwrap();
    assert!(info.rtt >= Duration::from_millis(30)); // of 40, which both ends' links add up to
    assert!(info.send_rate > 0 && info.sent_bytes > 0 && info.since_heard < support::PATIENCE);
}

#[test]
fn a_redirected_client_keeps_its_handle_and_a_kicked_one_learns_why() {
    let server = Guarded::new("redirect");
    let client = server.dial(&server.listen("eu1"), "eu1");
    let before = server.newcomer();
    assert_eq!(before.redirect(&server.listen("eu2"), Some(&server.token_for("eu2"))), Ok(true));
    let after = server.newcomer();
    assert!(server.game.hear(before, 1)[0].starts_with("closed: remote_close"));
    assert!(client.send(b"hello").unwrap().is_queued());
    assert_eq!(server.game.hear(after, 1), ["hello"]);

    after
        .close_with(CloseOptions { detail: "cheating", code: 7, discard_backlog: true, ..Default::default() })
        .unwrap();
    assert_eq!(server.game.hear(client, 1), ["closed: remote_close: cheating (7)"]);
}
