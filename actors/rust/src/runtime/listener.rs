use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, ptr};

use super::bedrock::{key_set_for_c, KeySetSource};
use super::{ffi, optional, text_of, Connection, Endpoint, Identity, PublicKey};
use crate::callback::{fallible, hand_over, lock, text_at, value_at};
use crate::error::{c_message, c_name, check};
use crate::Error;

type Admit = Box<dyn FnMut(&str) -> bool + Send>;

/// A bad link for tests: what one end of a QUIC connection does to its own datagrams, in each direction. The default does
/// nothing. End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkSimulation {
    /// The share that is lost, from 0 to 1.
    pub loss: f64,
    /// One way, so the ping grows by twice this.
    pub delay: Duration,
    /// Each datagram waits up to this much more.
    pub jitter: Duration,
    /// Whether jitter lets a datagram pass another.
    pub reorder: bool,
    /// Bytes a second, with IP and UDP headers. Zero is no limit.
    pub rate: usize,
    /// Bytes that may wait for that rate. Any more are lost. Zero is 64 KiB.
    pub queue: usize,
    /// Nothing waits for the rate, and `queue` is the burst that may pass at once.
    pub policer: bool,
    /// A client takes a new port this often, as a phone may. Zero is never.
    pub new_address_every: Duration,
    /// The same seed loses and delays the same datagrams, by their count. Zero is 1.
    pub seed: u32,
}

impl LinkSimulation {
    fn for_c(self) -> ffi::LinkSimulation {
        ffi::LinkSimulation {
            loss: self.loss,
            delay: ffi::nanoseconds(self.delay),
            jitter: ffi::nanoseconds(self.jitter),
            rate: self.rate,
            queue: self.queue,
            new_address_every: ffi::nanoseconds(self.new_address_every),
            reorder: self.reorder.into(),
            policer: self.policer.into(),
            seed: self.seed,
            ..Default::default()
        }
    }
}

/// For [`Endpoint::listen`]. End it with `..Default::default()`, since fields may be added.
#[derive(Default)]
pub struct ListenOptions<'a> {
    /// For [`Runtime::listener`](super::Runtime::listener) and the inspector; by default its URL.
    pub name: Option<&'a str>,
    /// By default, the site's.
    pub pool: Option<&'a str>,
    /// Makes each connection secure, with no further call. The `[handshake]` table is the default.
    pub identity: Option<&'a Identity>,
    /// By default "native", or Bedrock's for its two schemes.
    pub format: Option<&'a str>,
    /// For a game that has a handshake of its own, and so calls [`Connection::activate`] itself.
    pub cipher: Option<&'a str>,
    /// For `wss://`, `quic://` and offers by HTTPS: PEM, with its chain.
    pub certificate_file: Option<&'a str>,
    /// Its key: PEM.
    pub key_file: Option<&'a str>,
    /// For a peer that is connecting, or has gone silent. Zero is 10 s, or 30 s for `quic://`.
    pub timeout: Duration,
    /// Asked on the I/O thread about each new peer's address, such as "203.0.113.7:5000", so it must be quick.
    /// False, or a panic, refuses that peer.
    pub admit: Option<Admit>,
    /// The web pages that may connect, with spaces between them, such as `https://example.com`, or `*`. By default,
    /// any over WebSocket, and no other origin over `webrtc://`.
    pub origins: Option<&'a str>,
    /// For "raw" over WebSocket: a packet that is UTF-8 leaves as a text message.
    pub text: bool,
    /// For `quic://`, `wss://` and `webrtc://`: only a peer with a token gets in. The file holds a shared secret for
    /// HS256, or a PEM key for ES256.
    pub token_key_file: Option<&'a str>,
    /// What a token's `aud` must name. It goes with `token_key_file`.
    pub audience: Option<&'a str>,
    /// For `quic://`: a bad link to each peer.
    pub simulate: LinkSimulation,
    /// For `webrtc://` and `nethernet://` behind NAT: the public addresses, with spaces between them.
    pub advertise: Option<&'a str>,
    /// For `nethernet://`: admits players who are not signed in.
    pub offline: bool,
    /// For `nethernet://`, in place of the `[bedrock]` table's file or URL.
    pub key_set: Option<KeySetSource>,
}

/// For [`Endpoint::connect`]. End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Default)]
pub struct ConnectOptions<'a> {
    /// For logs and the inspector.
    pub name: Option<&'a str>,
    /// By default, the site's.
    pub pool: Option<&'a str>,
    /// Makes the connection secure, with no further call. The `[handshake]` table is the default.
    pub server_key: Option<PublicKey>,
    /// As for a listener.
    pub format: Option<&'a str>,
    /// As for a listener.
    pub cipher: Option<&'a str>,
    /// For `wss://`, and for `quic://` with no `server_key`: PEM, of those who may vouch for the server. By default, the
    /// system's.
    pub ca_file: Option<&'a str>,
    /// For looking up a name, again for connecting, and for a server that has gone silent. Zero is 10 s, or 30 s once a
    /// `quic://` server has answered.
    pub timeout: Duration,
    /// As for a listener.
    pub text: bool,
    /// For `quic://` and `wss://`, which send it only once they have checked the server.
    pub token: Option<&'a str>,
    /// For `quic://`. The `[simulate]` table is the default.
    pub simulate: Option<LinkSimulation>,
}

/// It leaves the token out, so that no log gets it.
impl fmt::Debug for ConnectOptions<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, pool, server_key, format, cipher, ca_file, timeout, text, token: _, simulate } = self;
        out.debug_struct("ConnectOptions")
            .field("name", name)
            .field("pool", pool)
            .field("server_key", server_key)
            .field("format", format)
            .field("cipher", cipher)
            .field("ca_file", ca_file)
            .field("timeout", timeout)
            .field("text", text)
            .field("simulate", simulate)
            .finish_non_exhaustive()
    }
}

/// A handle to a listener. Any thread. The runtime owns the listener, so dropping this changes nothing.
#[derive(Debug)]
pub struct Listener {
    handle: ffi::Handle,
}

// SAFETY, for each call below: the handle is live until this is dropped.
impl Listener {
    pub(super) fn of(handle: ffi::Handle) -> Self {
        Self { handle }
    }

    /// The port in use, which matters when port 0 was asked for.
    pub fn port(&self) -> u16 {
        unsafe { ffi::tickferry_listener_port(self.handle) }.try_into().unwrap_or(0)
    }

    /// New peers are refused from now on, and those that have connected stay.
    pub fn stop_accepting(&self) {
        unsafe { ffi::tickferry_listener_stop_accepting(self.handle) };
    }

    /// Undoes that. After a shutdown it does nothing.
    pub fn start_accepting(&self) {
        unsafe { ffi::tickferry_listener_start_accepting(self.handle) };
    }

    /// For `raknet://`: what a client's list of servers is told.
    pub fn set_status(&self, text: &str) -> Result<(), Error> {
        check(unsafe { ffi::tickferry_listener_set_status(self.handle, c_name(text)?.as_ptr()) }).map(drop)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_listener_release(self.handle) };
    }
}

impl Endpoint {
    /// Takes connections at `url`, such as `quic://[::]:7777`, until the runtime shuts down. Each comes to
    /// [`on_open`](Self::on_open) in a drain. It fails if they would be in the clear, unless `format` or `cipher` asks
    /// for just that.
    pub fn listen(&self, url: &str, options: ListenOptions<'_>) -> Result<Listener, Error> {
        unsafe extern "C" fn call(context: ffi::Context, peer: ffi::Text) -> i32 {
            fallible(|| unsafe { Ok(lock(value_at::<Mutex<Admit>>(context))(&text_at(peer)).into()) })
        }
        let (url, name, pool) = (c_name(url)?, optional(options.name)?, optional(options.pool)?);
        let (format, cipher) = (optional(options.format)?, optional(options.cipher)?);
        let (certificate_file, key_file) = (optional(options.certificate_file)?, optional(options.key_file)?);
        let (origins, simulate) = (optional(options.origins)?, options.simulate.for_c());
        let (token_key_file, audience) = (optional(options.token_key_file)?, optional(options.audience)?);
        let advertise = optional(options.advertise)?;
        let mut given = ffi::ListenOptions {
            name: text_of(&name),
            pool: text_of(&pool),
            identity: options.identity.map_or_else(Default::default, |identity| identity.handle),
            format: text_of(&format),
            cipher: text_of(&cipher),
            certificate_file: text_of(&certificate_file),
            key_file: text_of(&key_file),
            timeout: ffi::nanoseconds(options.timeout),
            origins: text_of(&origins),
            token_key_file: text_of(&token_key_file),
            audience: text_of(&audience),
            advertise: text_of(&advertise),
            offline: options.offline.into(),
            simulate: &simulate,
            text: options.text.into(),
            ..Default::default()
        };
        (given.key_set, given.key_set_context, given.free_key_set) = key_set_for_c(options.key_set);
        if let Some(admit) = options.admit {
            given.admit = Some(call);
            (given.context, given.free) = hand_over(Mutex::new(admit));
        }
        let mut handle = ffi::Handle::default();
        // SAFETY: the texts are copied, and the closures are `Send` and behind locks.
        check(unsafe { ffi::tickferry_endpoint_listen(self.handle, url.as_ptr(), &given, &mut handle) })?;
        Ok(Listener::of(handle))
    }

    /// Connects to a listener. It never blocks, and packets may be sent at once. If the name is unknown, or the server
    /// refuses or does not answer, the connection ends with the cause "transport_error".
    pub fn connect(&self, url: &str, options: &ConnectOptions<'_>) -> Result<Connection, Error> {
        let (url, name, pool) = (c_name(url)?, optional(options.name)?, optional(options.pool)?);
        let (format, cipher, ca_file) =
            (optional(options.format)?, optional(options.cipher)?, optional(options.ca_file)?);
        let token = options.token.map(c_message); // an error of `c_name` would quote it
        let simulate = options.simulate.map(LinkSimulation::for_c);
        let given = ffi::ConnectOptions {
            name: text_of(&name),
            pool: text_of(&pool),
            server_key: options.server_key.as_ref().map_or(ptr::null(), |key| &key.0),
            format: text_of(&format),
            cipher: text_of(&cipher),
            ca_file: text_of(&ca_file),
            token: text_of(&token),
            simulate: simulate.as_ref().map_or(ptr::null(), |link| link),
            timeout: ffi::nanoseconds(options.timeout),
            text: options.text.into(),
            ..Default::default()
        };
        let mut handle = ffi::Handle::default();
        // SAFETY: the texts and the key are copied.
        check(unsafe { ffi::tickferry_endpoint_connect(self.handle, url.as_ptr(), &given, &mut handle) })?;
        Ok(Connection::of(handle))
    }
}
