//! A mod whose HTTP thread asks the game thread. `main` stands in for the game, and for an operator with curl.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use tickferry::{DrainSite, Error};

static SITE: DrainSite = DrainSite::new();

thread_local! {
    /// The world, which only the game thread may touch.
    static HEALTH: Cell<u32> = const { Cell::new(0) };
}

/// The mod's hook, which the engine calls for each of its events.
fn on_event() {
    SITE.drain();
}

fn heal() -> u32 {
    on_event(); // the engine fires an event for this too; the nested drain runs nothing
    HEALTH.with(|health| {
        health.set(health.get() + 20);
        health.get()
    })
}

/// The mod's HTTP thread, for one request.
fn serve(listener: TcpListener) -> io::Result<()> {
    let (mut client, _) = listener.accept()?;
    let lines = BufReader::new((&client).take(8192)).lines();
    let head: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (status, body) = match head.first() {
        Some(line) if line.starts_with("POST /heal ") => match SITE.post(heal, Duration::from_secs(30)).wait() {
            Ok(health) => ("200 OK", format!("health {health}")),
            Err(error @ Error::Failed(_)) => ("500 Internal Server Error", error.to_string()),
            Err(error) if error.started() => ("504 Gateway Timeout", error.to_string()),
            Err(error) => ("503 Service Unavailable", format!("{error}; it is safe to ask again")),
        },
        _ => ("404 Not Found", "try POST /heal".into()),
    };
    write!(client, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
}

fn ask(address: SocketAddr) -> io::Result<String> {
    let mut server = TcpStream::connect(address)?;
    server.write_all(b"POST /heal HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
    let mut answer = String::new();
    server.read_to_string(&mut answer)?;
    Ok(answer)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    HEALTH.with(|health| health.set(50));
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let http = thread::spawn(|| serve(listener));
    let operator = thread::spawn(move || ask(address));

    while !operator.is_finished() {
        on_event();
        thread::sleep(Duration::from_millis(10));
    }
    println!("{}", operator.join().expect("the operator panicked")?);

    // What a mod does before it is unloaded.
    tickferry::shutdown()?;
    http.join().expect("the HTTP thread panicked")?;
    Ok(())
}
