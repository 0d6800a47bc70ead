//! Operations and the inspector, of a static site and of a runtime.
#![cfg(feature = "runtime")]

mod support;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use support::{eventually, Drops, PATIENCE};
use tickferry::runtime::{Runtime, Server};
use tickferry::{DrainSite, Error};

const BEARER: &str = "Authorization: Bearer sesame\r\n";

fn settings(test: &str) -> String {
    let file = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}.token"));
    std::fs::write(&file, "sesame\n").unwrap();
    format!(
        "log.level = 'off'\ninspector.listen = '0'\n[operations]\nlisten = '0'\ntimeout = '30s'\ntoken_file = '{}'",
        file.display()
    )
}

/// The status and the body, such as `200 {...}`.
fn ask(port: u16, start: &str, headers: &str, body: &str) -> JoinHandle<String> {
    let request =
        format!("{start} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
    thread::spawn(move || {
        let (mut server, mut answer) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        server.write_all(request.as_bytes()).unwrap();
        server.read_to_string(&mut answer).unwrap();
        format!("{} {}", &answer[9..12], answer.split_once("\r\n\r\n").unwrap().1.trim())
    })
}

fn while_draining(drain: impl Fn(), asked: JoinHandle<String>) -> String {
    eventually(|| {
        drain();
        asked.is_finished()
    });
    asked.join().unwrap()
}

#[test]
fn a_static_site_has_the_tokens_outcomes_and_keys_of_any_operation() {
    static SITE: DrainSite = DrainSite::with_capacity(5);
    let http = SITE.serve(&settings("outcomes")).unwrap();
    let (game, mut runs) = (thread::current().id(), 0);
    let heal = move |json: String| -> Result<String, String> {
        assert_eq!(thread::current().id(), game);
        runs += 1;
        match json.as_str() {
            "0" => Err("nobody".into()),
            "1" => panic!("a bug"),
            "2" => Ok("no JSON".into()),
            _ => Ok(format!("[{runs},{json}]")),
        }
    };
    http.expose("heal", heal).unwrap();
    assert!(matches!(http.expose("heal", Ok), Err(Error::Misuse(text)) if text.contains("already an operation")));
    let post = |start: &str, headers: &str, body: &str| {
        let drain = || {
            SITE.drain();
        };
        while_draining(drain, ask(http.ports().operations, &format!("POST /ops/{start}"), headers, body))
    };

    let keyed = format!("{BEARER}Idempotency-Key: one\r\n");
    for _ in 0..2 {
        assert_eq!(post("heal", &keyed, "\"é\""), r#"200 {"outcome":"done","ran":true,"result":[1,"é"]}"#);
    }
    assert_eq!(post("heal", BEARER, "0"), r#"500 {"outcome":"failed","ran":true,"error":"nobody"}"#);
    assert_eq!(post("heal", BEARER, "1"), r#"500 {"outcome":"failed","ran":true,"error":"a bug"}"#);
    assert!(post("heal", BEARER, "2").starts_with(r#"500 {"outcome":"bad_reply","ran":true"#));
    for (status, start, headers, body) in [
        ("422", "heal", &*keyed, "7"),
        ("401", "heal", "", "7"),
        ("400", "heal", BEARER, "{"),
        ("404", "hurt", BEARER, "7"),
    ] {
        assert!(post(start, headers, body).starts_with(&format!(r#"{status} {{"outcome":"refused""#)), "{status}");
    }
    let frozen = ask(http.ports().operations, "POST /ops/heal?timeout=1ms", BEARER, "7").join().unwrap();
    assert!(frozen.starts_with(r#"504 {"outcome":"timed_out","ran":false"#), "{frozen}");

    let saved = SITE.post_named("save", || (), PATIENCE);
    assert_eq!((SITE.drain().drained, saved.wait()), (1, Ok(())));
    let snapshot = ask(http.ports().inspector, "GET /snapshot", "", "").join().unwrap();
    for part in [r#""name":"heal","runs":4"#, r#""name":"save","runs":1"#, r#""capacity":5"#, r#""loops":[]"#] {
        assert!(snapshot.contains(part) && http.snapshot().unwrap().contains(part), "{part} in {snapshot}");
    }
}

#[test]
fn a_server_takes_its_operations_with_it_and_leaves_the_site_open() {
    static SITE: DrainSite = DrainSite::new();
    assert!(matches!(SITE.serve("sites.main.capacity = 3"), Err(Error::Config(text)) if text.contains("sites.main")));
    let drops = Drops::default();
    for round in 1..=2 {
        let http = SITE.serve(&settings("drop")).unwrap();
        assert!(matches!(SITE.serve(""), Err(Error::Misuse(text)) if text.contains("served already")));
        let (port, token) = (http.ports().operations, drops.token());
        let held: Arc<Mutex<Option<Server>>> = Arc::default();
        let last = Arc::clone(&held);
        let quit = move |json| {
            token.hold();
            drop(last.lock().unwrap().take());
            Ok(json)
        };
        http.expose("quit", quit).unwrap();
        *held.lock().unwrap() = Some(http);
        let asked = ask(port, "POST /ops/quit", BEARER, "1");
        eventually(|| SITE.stats().depth == 1);
        if round == 1 {
            drop(held.lock().unwrap().take());
            assert!(asked.join().unwrap().starts_with(r#"410 {"outcome":"closed","ran":false"#));
        } else {
            assert_eq!(SITE.drain().drained, 1); // the operation stops its own server
            assert!(asked.join().unwrap().starts_with(r#"202 {"outcome":"still_running","ran":true"#));
        }
        assert_eq!(drops.count(), round);
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    }
}

#[test]
fn a_runtimes_operation_may_answer_later_and_goes_with_its_owner() {
    let runtime = Runtime::new(&settings("runtime")).unwrap();
    let (game, queue) = (runtime.endpoint("main").unwrap(), runtime.queue("main").unwrap());
    let (plugin, (keep, kept)) = (queue.owner().unwrap(), std::sync::mpsc::channel());
    runtime.expose_with("main", "later", Some(&plugin), move |_, promise| keep.send(promise).unwrap()).unwrap();
    let post = || ask(runtime.ports().operations, "POST /ops/later", BEARER, "");

    let asked = post();
    eventually(|| game.drain().drained == 1);
    assert!(kept.recv().unwrap().fulfil(b""));
    assert_eq!(asked.join().unwrap(), r#"200 {"outcome":"done","ran":true,"result":null}"#);

    let asked = post();
    eventually(|| game.drain().drained == 1);
    assert!(plugin.revoke());
    assert!(asked.join().unwrap().starts_with(r#"502 {"outcome":"dropped","ran":true"#));
    assert!(!kept.recv().unwrap().fulfil(b"1") && kept.recv().is_err());
    assert!(post().join().unwrap().starts_with("404"));

    runtime.expose("main", "later", Ok).unwrap();
    let drain = || {
        game.drain();
    };
    assert_eq!(while_draining(drain, post()), r#"200 {"outcome":"done","ran":true,"result":{}}"#);
}
