#![cfg(feature = "runtime")]

#[allow(dead_code)]
#[path = "support/game.rs"]
mod game;
mod support;

use std::sync::mpsc::{channel, Receiver};
use std::time::Duration;

use game::Game;
use support::{eventually, Drops};
use tickferry::runtime::bedrock::{self, KeySetSource, Login, LoginOptions, OfferKey, Player};
use tickferry::runtime::*;
use tickferry::Error;

const PROTOCOL: i32 = 2169;

fn stored(name: &str) -> &'static str {
    include_str!("support/login.txt").lines().find_map(|line| line.strip_prefix(name)).unwrap().trim()
}

fn offer_key() -> OfferKey {
    std::array::from_fn(|index| u8::from_str_radix(&stored("offer_key")[2 * index..][..2], 16).unwrap())
}

fn key_set() -> Option<KeySetSource> {
    Some(Box::new(|| Ok(stored("key_set").into())))
}

struct Server {
    game: Game,
    login: Login,
    ends: Receiver<(Connection, Result<Player, CloseReason>)>,
}

impl Server {
    fn new(options: LoginOptions) -> Self {
        let toml = "network.threads = 1\nlog.level = 'off'\n[bedrock]\nissuer = 'test'\naudience = 'test'\nkey_set_file = 'never read'";
        let game = Game::of(Runtime::new(toml).unwrap());
        let login = Login::new(&game.endpoint, LoginOptions { protocols: &[PROTOCOL], ..options }).unwrap();
        let (joined, ends) = channel();
        let failed = joined.clone();
        login.on_player(move |connection, player| joined.send((connection, Ok(player))).unwrap()).unwrap();
        login.on_failure(move |connection, why| failed.send((connection, Err(why))).unwrap()).unwrap();
        Self { game, login, ends }
    }

    /// Gives the client's end.
    fn plug_in(&self, offer_key: Option<&OfferKey>) -> Connection {
        let (near, far) = Transport::pair().unwrap();
        let options = ConnectionOptions { format: Some("nethernet"), ..Default::default() };
        let [server, client] = [near, far].map(|transport| self.game.endpoint.open(transport, &options).unwrap());
        assert_eq!(bedrock::offer_key(server), Ok(None));
        self.login.begin(server, offer_key).unwrap();
        client
    }

    fn ask(&self, client: Connection, packet: &[&[u8]]) -> String {
        assert!(client.send(&packet.concat()).unwrap().is_queued());
        self.game.hear(client, 1).remove(0)
    }

    /// Gives the answer to the Login.
    fn log_in(&self, client: Connection) -> String {
        self.ask(client, &[&[0xc1, 1], &PROTOCOL.to_be_bytes()]);
        client.enable_compression(Direction::Both, Default::default()).unwrap();
        let block = |name| [&(stored(name).len() as u32).to_le_bytes(), stored(name).as_bytes()].concat();
        let blocks = [block("identity"), block("client_data")].concat();
        let size = [blocks.len() as u8 | 0x80, (blocks.len() >> 7) as u8];
        self.ask(client, &[&[1], &PROTOCOL.to_be_bytes(), &size, &blocks])
    }

    fn leave(&self, client: Connection) -> CloseReason {
        client.close("", Duration::ZERO).unwrap();
        let mut end = None;
        eventually(|| {
            self.game.endpoint.drain();
            end = self.ends.try_recv().ok();
            end.is_some()
        });
        end.unwrap().1.unwrap_err()
    }
}

#[test]
fn a_player_signs_in_plays_and_is_kicked() {
    let server = Server::new(LoginOptions { key_set: key_set(), ..Default::default() });
    let client = server.plug_in(Some(&offer_key()));
    assert_eq!(server.log_in(client), "\x02\0\0\0\0");
    let (connection, player) = server.ends.try_recv().unwrap();
    let Player { name, xuid, uuid, protocol, signed_in, client_data, .. } = player.unwrap();
    assert_eq!(
        [name, xuid, uuid, client_data],
        ["Ada", "2535400000000001", "058728db-7a88-3a63-af82-7174a02a2e35", r#"{"SkinId":"a"}"#]
    );
    assert_eq!((protocol, signed_in), (PROTOCOL, true));

    assert!(client.send(b"\tchat").unwrap().is_queued());
    assert_eq!(server.game.hear(connection, 1), ["\tchat"]);
    bedrock::kick(connection, protocol, "bedtime").unwrap();
    assert!(server.game.hear(client, 1)[0].contains("bedtime"));
}

#[test]
fn a_listeners_player_gets_in_without_proof_only_offline() {
    for offline in [false, true] {
        let server = Server::new(LoginOptions { key_set: key_set(), offline, ..Default::default() });
        let (format, cipher) = (Some("bedrock"), Some("none"));
        let door =
            server.game.endpoint.listen("enet://127.0.0.1:0", ListenOptions { format, cipher, ..Default::default() });
        let url = format!("enet://127.0.0.1:{}", door.unwrap().port());
        let client =
            server.game.endpoint.connect(&url, &ConnectOptions { format, cipher, ..Default::default() }).unwrap();
        assert_eq!(server.log_in(client).contains("login refused: "), !offline);
        if offline {
            let player = server.ends.try_recv().unwrap().1.unwrap();
            assert_eq!((&player.name[..], &player.xuid[..], player.signed_in), ("Ada", "", false));
        } else {
            let why = server.leave(client);
            assert!(why.kind == Cause::LocalClose && why.detail.contains("neither a cipher"), "{why:?}");
        }
    }
}

#[test]
fn a_key_set_that_fails_or_panics_refuses_and_so_does_too_much_client_data() {
    let sources: [KeySetSource; 2] = [Box::new(|| Err("the vault is shut".into())), Box::new(|| panic!("a bug"))];
    for source in sources {
        let server = Server::new(LoginOptions { key_set: Some(source), ..Default::default() });
        assert!(server.log_in(server.plug_in(Some(&offer_key()))).contains("try again later"));
    }
    let server = Server::new(LoginOptions { key_set: key_set(), max_client_data: 10, ..Default::default() });
    assert!(server.log_in(server.plug_in(Some(&offer_key()))).contains("max_client_data = 10"));
}

#[test]
fn a_login_ends_with_its_endpoint_and_mistakes_are_named() {
    let drops = Drops::default();
    let [for_key_set, for_handler] = [(); 2].map(|()| drops.token());
    let source = move || {
        for_key_set.hold();
        Ok(String::new())
    };
    let Server { game, login, .. } =
        Server::new(LoginOptions { key_set: Some(Box::new(source)), ..Default::default() });
    login.on_player(move |_, _| for_handler.hold()).unwrap();
    let refusal = |game: &Game, options| {
        Login::new(&game.endpoint, LoginOptions { key_set: key_set(), ..options }).unwrap_err().to_string()
    };
    assert!(refusal(&game, Default::default()).contains("a Login already"));
    assert!(refusal(&Game::new(), Default::default()).contains("protocols"));
    assert!(refusal(
        &Game::new(),
        LoginOptions { protocols: &[PROTOCOL], chain_root: Some("x"), ..Default::default() }
    )
    .contains("chain_root"));

    drop(game.endpoint);
    assert_eq!(drops.count(), 2);
    assert!(matches!(login.on_failure(|_, _| ()), Err(Error::Misuse(text)) if text.contains("freed")));
}
