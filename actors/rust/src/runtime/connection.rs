use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{drops, ffi, optional, text_of, Claims};
use crate::callback::{bytes_at, contain, fallible, hand_over, lock, text_at, value_at};
use crate::error::{c_message, c_name, check};
use crate::Error;

/// Which way a switch or a hook applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    Both,
    Outbound,
    Inbound,
}

/// What a transport must guarantee of a frame. Bedrock's ciphers and "aes-gcm" ignore it, and the channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Reliability {
    #[default]
    ReliableOrdered,
    Reliable,
    UnreliableSequenced,
    Unreliable,
}

/// End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Copy, Debug, Default)]
pub struct SendOptions {
    /// A change starts a new batch.
    pub reliability: Reliability,
    /// A batch that is mostly such packets is sent plain.
    pub incompressible: bool,
    /// Below `limits.channels`. Order holds within a channel, and one does not wait for another.
    pub channel: u8,
}

impl SendOptions {
    pub(super) fn for_c(self) -> ffi::SendOptions {
        ffi::SendOptions {
            reliability: self.reliability as i32,
            incompressible: self.incompressible.into(),
            channel: self.channel.into(),
            ..Default::default()
        }
    }
}

/// What became of a packet. A refusal is no [`Error`], so the compiler warns if `?` is all that looks at it:
///
/// ```compile_fail
/// #![deny(unused_must_use)]
/// fn greet(player: tickferry::runtime::Connection) -> Result<(), tickferry::Error> {
///     player.send(b"hello")?;
///     Ok(())
/// }
/// # fn main() { let _ = greet; }
/// ```
#[must_use = "the packet may not have been queued: check `is_queued()`"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendResult {
    /// It leaves with the next flush.
    Queued,
    /// Queued, above its channel's high watermark. Send less there until the writable handler is called.
    Congested,
    /// By a hook.
    Cancelled,
    /// Not queued: a limit was met.
    Full,
    /// Not queued: it would exceed `max_batch` on its own.
    TooLarge,
    /// Not queued: the connection is closing or closed.
    Closed,
}

impl SendResult {
    /// Whether the packet leaves with the next flush, as a congested one does too.
    #[inline]
    #[must_use]
    pub fn is_queued(self) -> bool {
        matches!(self, Self::Queued | Self::Congested)
    }

    #[inline]
    fn of(result: i32) -> Result<Self, Error> {
        if result == 0 && !drops::any_is_waiting() {
            return Ok(Self::Queued);
        }
        Self::of_rare(result)
    }

    #[cold]
    fn of_rare(result: i32) -> Result<Self, Error> {
        drops::after_call(match result {
            0 => Ok(Self::Queued),
            1 => Ok(Self::Congested),
            2 => Ok(Self::Cancelled),
            3 => Ok(Self::Full),
            4 => Ok(Self::TooLarge),
            ffi::STALE_HANDLE | 5.. => Ok(Self::Closed),
            error => Err(Error::of_result(error)),
        })
    }
}

/// What is left at its default stays as it was. End it with `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompressionOptions<'a> {
    /// Spelt as in the configuration.
    pub algorithm: Option<&'a str>,
    /// A smaller batch is sent plain.
    pub threshold: usize,
    /// For deflate: 1 to 12.
    pub level: i32,
    /// For Bedrock before protocol 649.
    pub no_id_byte: bool,
}

/// What one peer may send in a second. 0 is no limit, and `None` leaves that one as it was. End it with
/// `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct RateLimits {
    pub packet_rate: Option<usize>,
    pub byte_rate: Option<usize>,
}

/// For [`Connection::close_with`]. End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Copy, Debug, Default)]
pub struct CloseOptions<'a> {
    /// Why, in words.
    pub detail: &'a str,
    /// How long to wait for the peer to leave, after the last send.
    pub linger: Duration,
    /// The game's own.
    pub code: u32,
    /// For a kick: what is queued is dropped, so that the peer hears of the close now. There is no linger.
    pub discard_backlog: bool,
}

/// What the transport does not supply is empty or zero.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConnectionInfo {
    /// The peer's, such as "203.0.113.7:5000".
    pub address: String,
    /// The round trip, smoothed.
    pub rtt: Duration,
    /// From 0 to 1: the share of recent reliable datagrams that had to be sent again.
    pub loss: f64,
    /// Unreliable ones that were dropped here, under congestion.
    pub stale_packets: u64,
    /// Bytes a second that the link to the peer has been found to carry.
    pub send_rate: u64,
    /// All that was sent to the peer, with resends and IP headers.
    pub sent_bytes: u64,
    /// How long the peer has been silent.
    pub since_heard: Duration,
}

/// About a received packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PacketInfo {
    /// A Bedrock packet's id or, in another format, its first byte.
    pub packet_type: u16,
    /// 0 if neither the transport nor the cipher carries channels.
    pub channel: u8,
    /// When the transport handed its frame over.
    pub arrival: Instant,
}

/// What [`Connection::try_receive`] gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received {
    /// The next one.
    Packet(Vec<u8>),
    /// None has come yet.
    NoData,
    /// None is left, and none will come. The close handler is told why.
    Ended,
}

/// As [`check`], but what has closed and been freed gives 0.
pub(super) fn unless_gone(result: i32) -> Result<usize, Error> {
    drops::after_call(check(if result == ffi::STALE_HANDLE { 0 } else { result }))
}

/// For a time on the library's clock. The two clocks are compared once, so that times keep their order and distance.
fn instant_of(time: i64) -> Instant {
    thread_local!(static SAME_MOMENT: Cell<Option<(Instant, i64)>> = const { Cell::new(None) });
    let (instant, reading) = SAME_MOMENT.with(Cell::get).unwrap_or_else(|| {
        // SAFETY: it only reads a clock. The quickest of a few tries was not interrupted.
        let compare = || unsafe { (ffi::tickferry_now(), Instant::now(), ffi::tickferry_now()) };
        let closer = |best: (i64, Instant, i64), next: (i64, Instant, i64)| {
            if next.2 - next.0 < best.2 - best.0 {
                next
            } else {
                best
            }
        };
        let (_, instant, after) = (0..4).map(|_| compare()).fold(compare(), closer);
        SAME_MOMENT.with(|same| same.set(Some((instant, after))));
        (instant, after)
    });
    let distance = Duration::from_nanos(time.abs_diff(reading));
    if time < reading { instant.checked_sub(distance) } else { instant.checked_add(distance) }.unwrap_or(instant)
}

/// A handle to a connection. Dropping it closes nothing, and it may be kept after the close or a move, when calls do
/// nothing. Sends, switches, flushes and the close take effect in the order of their calls.
///
/// It cannot leave the game thread:
///
/// ```compile_fail,E0277
/// fn greet_later(player: tickferry::runtime::Connection) {
///     std::thread::spawn(move || player.send(b"hello"));
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Connection {
    pub(super) handle: ffi::Handle,
    on_one_thread: PhantomData<*const ()>,
}

// SAFETY, for each call below: the library checks the handle, and only this thread can free it.
impl Connection {
    pub(super) fn of(handle: ffi::Handle) -> Self {
        Self { handle, on_one_thread: PhantomData }
    }

    /// Its id in logs and snapshots, until its close handler has returned.
    pub fn id(self) -> Option<u64> {
        let mut id = 0;
        (unsafe { ffi::tickferry_connection_id(self.handle, &mut id) } == 0).then_some(id)
    }

    /// What is known of the peer and the path to it, until its close handler has returned.
    pub fn info(self) -> Option<ConnectionInfo> {
        let mut info = ffi::ConnectionInfo::default();
        (unsafe { ffi::tickferry_connection_get_info(self.handle, &mut info) } == 0).then(|| ConnectionInfo {
            address: unsafe { text_at(info.address) }.into(),
            rtt: Duration::from_nanos(info.rtt.try_into().unwrap_or(0)),
            loss: info.loss,
            stale_packets: info.stale_packets,
            send_rate: info.send_rate,
            sent_bytes: info.sent_bytes,
            since_heard: Duration::from_nanos(info.since_heard.try_into().unwrap_or(0)),
        })
    }

    /// What its token says, if it has shown one, until its close handler has returned.
    pub fn claims(self) -> Option<Claims> {
        let mut claims = ffi::Claims::default();
        (unsafe { ffi::tickferry_connection_get_claims(self.handle, &mut claims) } == 1).then(|| Claims {
            subject: String::from_utf8_lossy(unsafe { bytes_at(claims.subject.cast(), claims.subject_size) }).into(),
            id: unsafe { text_at(claims.id) }.into(),
            expires: claims.expires,
            json: unsafe { text_at(claims.json) }.into(),
        })
    }

    /// False once it is closing.
    pub fn is_open(self) -> bool {
        unsafe { ffi::tickferry_connection_is_open(self.handle) == 1 }
    }

    /// Copies a packet of at least one byte into the open batch.
    #[inline]
    pub fn send(self, packet: &[u8]) -> Result<SendResult, Error> {
        SendResult::of(unsafe { ffi::tickferry_connection_send(self.handle, packet.as_ptr(), packet.len(), None) })
    }

    /// As [`send`](Self::send).
    #[inline]
    pub fn send_with(self, packet: &[u8], options: SendOptions) -> Result<SendResult, Error> {
        SendResult::of(unsafe {
            ffi::tickferry_connection_send(self.handle, packet.as_ptr(), packet.len(), Some(&options.for_c()))
        })
    }

    /// Sends a packet unreliably, in a frame of its own. If it is queued, the handler of
    /// [`on_receipt`](super::Endpoint::on_receipt) gets `tag` once, before the close handler. Only QUIC has receipts, so
    /// over another transport no packet is known to have arrived.
    pub fn send_tracked(self, tag: u64, packet: &[u8]) -> Result<SendResult, Error> {
        self.send_tracked_with(tag, packet, SendOptions { reliability: Reliability::Unreliable, ..Default::default() })
    }

    /// As [`send_tracked`](Self::send_tracked), with the reliability and the channel of `options`.
    pub fn send_tracked_with(self, tag: u64, packet: &[u8], options: SendOptions) -> Result<SendResult, Error> {
        SendResult::of(unsafe {
            ffi::tickferry_connection_send_tracked(
                self.handle,
                tag,
                packet.as_ptr(),
                packet.len(),
                Some(&options.for_c()),
            )
        })
    }

    /// The bytes that wait to be sent on that channel, which its watermarks apply to.
    pub fn backlog(self, channel: u8) -> Result<usize, Error> {
        let mut bytes = 0;
        unless_gone(unsafe { ffi::tickferry_connection_backlog(self.handle, channel.into(), &mut bytes) })?;
        Ok(bytes)
    }

    /// A channel's backlog goes before those of lower priority, and equal ones take turns. All begin at 0.
    pub fn set_priority(self, channel: u8, priority: i32) -> Result<(), Error> {
        unless_gone(unsafe { ffi::tickferry_connection_set_priority(self.handle, channel.into(), priority) }).map(drop)
    }

    /// Sends the open batch now. False if the connection is closing.
    pub fn flush(self) -> Result<bool, Error> {
        Ok(unless_gone(unsafe { ffi::tickferry_connection_flush(self.handle, None, ptr::null_mut(), None) })? != 0)
    }

    /// As [`flush`](Self::flush). After true, `done` is told whether the transport took the bytes: in a later drain, or
    /// else on the thread that ends the runtime.
    pub fn flush_then<F: FnOnce(bool) + Send + 'static>(self, done: F) -> Result<bool, Error> {
        unsafe extern "C" fn call<F: FnOnce(bool)>(context: ffi::Context, sent: i32) {
            let done = lock(unsafe { value_at::<Mutex<Option<F>>>(context) }).take();
            let _ = contain(|| done.map(|done| done(sent != 0)));
        }
        let (context, free) = hand_over(Mutex::new(Some(done)));
        Ok(unless_gone(unsafe { ffi::tickferry_connection_flush(self.handle, Some(call::<F>), context, free) })? != 0)
    }

    /// The next packet, for an endpoint with no packet handler.
    pub fn receive(self) -> Result<Option<Vec<u8>>, Error> {
        Ok(match self.try_receive()? {
            Received::Packet(packet) => Some(packet),
            Received::NoData | Received::Ended => None,
        })
    }

    /// As [`receive`](Self::receive), but it tells a connection that has ended, or has moved, from a quiet one.
    pub fn try_receive(self) -> Result<Received, Error> {
        let (mut data, mut size) = (ptr::null(), 0);
        let found = drops::put_off_during(|| unsafe {
            ffi::tickferry_connection_try_receive(self.handle, &mut data, &mut size)
        });
        drops::after_call(check(found).map(|found| match found {
            0 => Received::NoData,
            1 => Received::Packet(unsafe { bytes_at(data, size) }.to_vec()),
            _ => Received::Ended,
        }))
    }

    /// About the packet that the packet handler has in hand, or that [`receive`](Self::receive) has just given. `None` if
    /// the endpoint's last packet was not this connection's.
    pub fn packet_info(self) -> Option<PacketInfo> {
        let mut info = ffi::PacketInfo::default();
        let found = unsafe { ffi::tickferry_connection_get_packet_info(self.handle, &mut info) } == 0;
        found.then(|| PacketInfo {
            packet_type: info.packet_type as u16,
            channel: info.channel as u8,
            arrival: instant_of(info.arrival),
        })
    }

    /// Outbound, a switch follows the packets sent before it. Inbound, it is refused after activation.
    pub fn enable_compression(self, direction: Direction, options: CompressionOptions<'_>) -> Result<(), Error> {
        let algorithm = optional(options.algorithm)?;
        let given = ffi::CompressionOptions {
            algorithm: text_of(&algorithm),
            threshold: options.threshold,
            level: options.level,
            no_id_byte: options.no_id_byte.into(),
            ..Default::default()
        };
        unless_gone(unsafe { ffi::tickferry_connection_enable_compression(self.handle, direction as i32, &given) })
            .map(drop)
    }

    /// As [`enable_compression`](Self::enable_compression). A direction can be given a key only once.
    pub fn enable_encryption(self, direction: Direction, key: &[u8; 32]) -> Result<(), Error> {
        unless_gone(unsafe { ffi::tickferry_connection_enable_encryption(self.handle, direction as i32, key) })
            .map(drop)
    }

    /// While input is held no packet is delivered, and before activation no frame is decoded.
    pub fn hold_input(self, held: bool) -> Result<(), Error> {
        unless_gone(unsafe { ffi::tickferry_connection_hold_input(self.handle, held.into()) }).map(drop)
    }

    /// Ends the handshake: the codec moves off the game thread, and the general limits apply.
    pub fn activate(self) -> Result<(), Error> {
        unless_gone(unsafe { ffi::tickferry_connection_activate(self.handle) }).map(drop)
    }

    /// Replaces the name that logs and the inspector show. It is cut at 64 bytes.
    pub fn set_name(self, name: &str) -> Result<(), Error> {
        unless_gone(unsafe { ffi::tickferry_connection_set_name(self.handle, c_message(name).as_ptr()) }).map(drop)
    }

    /// In place of the `[limits]` table's, for the frames that are decoded from now on.
    pub fn set_rate_limits(self, limits: RateLimits) -> Result<(), Error> {
        let given = ffi::RateLimits {
            packet_rate: limits.packet_rate.as_ref().map_or(ptr::null(), |rate| rate),
            byte_rate: limits.byte_rate.as_ref().map_or(ptr::null(), |rate| rate),
            ..Default::default()
        };
        unless_gone(unsafe { ffi::tickferry_connection_set_rate_limits(self.handle, &given) }).map(drop)
    }

    /// Hands the connection to the [`Endpoint`](super::Endpoint) of another site of its runtime. It is an error if that
    /// site has none, or inside a hook, a carrier or its own [`with_data`](Self::with_data). False, and nothing has
    /// changed, if this end has closed it or the runtime is shutting down.
    ///
    /// After true it has left its groups, and this handle acts as a closed one. A drain of that site calls `arrived`
    /// with a new handle, before the packets that follow the one in hand; a panic there closes the connection. If that
    /// endpoint is dropped first, it closes the connection and drops `arrived`.
    ///
    /// ```compile_fail,E0277
    /// fn seat(player: tickferry::runtime::Connection, name: std::rc::Rc<str>) {
    ///     player.move_to("room", move |_| drop(name)).unwrap();
    /// }
    /// ```
    pub fn move_to<F: FnOnce(Connection) + Send + 'static>(self, site: &str, arrived: F) -> Result<bool, Error> {
        unsafe extern "C" fn call<F: FnOnce(Connection)>(context: ffi::Context, handle: ffi::Handle) -> i32 {
            let arrived = lock(unsafe { value_at::<Mutex<Option<F>>>(context) }).take();
            fallible(|| {
                if let Some(arrived) = arrived {
                    arrived(Connection::of(handle));
                }
                Ok(0)
            })
        }
        let site = c_name(site)?;
        self.require_data_unused()?;
        let (context, free) = hand_over(Mutex::new(Some(arrived)));
        let moved = unsafe { ffi::tickferry_connection_move(self.handle, site.as_ptr(), call::<F>, context, free) };
        Ok(unless_gone(moved)? != 0)
    }

    /// Sends what is queued, waits up to `linger` for the peer to leave, and closes.
    pub fn close(self, detail: &str, linger: Duration) -> Result<(), Error> {
        self.close_with_code(0, detail, linger)
    }

    /// The same, with the game's own code. Over QUIC or WebSocket, or under a native cipher but "aes-gcm", the peer gets
    /// it, and the beginning of `detail`.
    pub fn close_with_code(self, code: u32, detail: &str, linger: Duration) -> Result<(), Error> {
        self.close_with(CloseOptions { detail, linger, code, discard_backlog: false })
    }

    /// The same, with all that a close can be told.
    pub fn close_with(self, options: CloseOptions<'_>) -> Result<(), Error> {
        let detail = c_message(options.detail);
        let given = ffi::CloseOptions {
            detail: detail.as_ptr(),
            linger: ffi::nanoseconds(options.linger),
            code: options.code,
            discard_backlog: options.discard_backlog.into(),
            ..Default::default()
        };
        unless_gone(unsafe { ffi::tickferry_connection_close_with(self.handle, &given) }).map(drop)
    }

    /// Hands a QUIC client to the listener at `url`, where it shows `token`. It first gets what is queued, all that it
    /// has sent here is still delivered, and the close handler follows. False, and nothing has changed, if the
    /// connection is closing, or is not a server's over QUIC.
    pub fn redirect(self, url: &str, token: Option<&str>) -> Result<bool, Error> {
        let (url, token) = (c_name(url)?, token.map(c_message)); // an error of `c_name` would quote the token
        Ok(unless_gone(unsafe { ffi::tickferry_connection_redirect(self.handle, url.as_ptr(), text_of(&token)) })? != 0)
    }

    /// Closes without waiting for the transport, and drops the open batch.
    pub fn abort(self, detail: &str) -> Result<(), Error> {
        unless_gone(unsafe { ffi::tickferry_connection_abort(self.handle, c_message(detail).as_ptr()) }).map(drop)
    }
}
