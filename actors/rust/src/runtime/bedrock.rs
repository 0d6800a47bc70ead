//! Minecraft Bedrock's login, for a server.
//!
//! ```no_run
//! use tickferry::runtime::bedrock::{Login, LoginOptions};
//! # fn serve(game: &tickferry::runtime::Endpoint) -> Result<(), tickferry::Error> {
//! let login = Login::new(game, LoginOptions { protocols: &[2169], ..Default::default() })?;
//! login.on_player(|connection, player| drop(connection.set_data(player)))?;
//! game.listen("nethernet://[::]:19132", Default::default())?;
//! # Ok(())
//! # }
//! ```

use std::cell::RefCell;
use std::ffi::CString;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Mutex;

use super::connection::unless_gone;
use super::handlers::call_close;
use super::{ffi, optional, text_of, CloseReason, Connection, Endpoint};
use crate::callback::{fallible, hand_over, lock, text_at, value_at};
use crate::error::{c_message, check, made};
use crate::Error;

/// Gives the issuer's key set, as JSON, or says why it cannot. It is called on a thread of its own, and may block.
pub type KeySetSource = Box<dyn FnMut() -> Result<String, String> + Send>;

/// The key that has signed a NetherNet offer: P-384, as a DER SubjectPublicKeyInfo.
pub type OfferKey = [u8; 120];

/// For [`Login::new`]. The runtime's `[bedrock]` table has the rest. End it with `..Default::default()`, since fields
/// may be added.
#[derive(Default)]
pub struct LoginOptions<'a> {
    /// The versions that the game speaks, such as 2169: at least one, and none before 554.
    pub protocols: &'a [i32],
    /// Admits players who are not signed in, under any name.
    pub offline: bool,
    /// In place of the `[bedrock]` table's file or URL.
    pub key_set: Option<KeySetSource>,
    /// The key at the root of an older client's chain, as DER in base64. By default, Mojang's.
    pub chain_root: Option<&'a str>,
    /// In bytes, as sent. Zero is 4 MiB.
    pub max_client_data: usize,
}

/// Who has logged in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Player {
    /// Printable, of 1 to 64 bytes. It can change, so keep a player's data under the XUID or the UUID.
    pub name: String,
    /// The account's number, in decimal. Empty unless `signed_in`.
    pub xuid: String,
    /// As 36 characters.
    pub uuid: String,
    /// One of [`LoginOptions::protocols`].
    pub protocol: i32,
    /// The issuer vouches for the name and the XUID.
    pub signed_in: bool,
    /// A JSON object with the skin, the language and the device. The client writes it, so trust none of it.
    pub client_data: String,
}

/// Takes every connection in one of Bedrock's formats that an endpoint's listeners bring, from its first packet to
/// activation. No hook or packet handler sees one that is logging in. It cannot leave the game thread.
///
/// It ends when it or its endpoint is dropped. Players then stay, and all others are refused.
#[derive(Debug)]
#[must_use = "once it is dropped, nobody can log in"]
pub struct Login {
    handle: ffi::Handle,
    on_one_thread: PhantomData<*const ()>,
}

// SAFETY, for each call below: the library checks the handles, and a handler stays on this thread, since dropping the
// endpoint drops it.
impl Login {
    /// Make it before the first drain. An endpoint has one at a time.
    pub fn new(game: &Endpoint, options: LoginOptions<'_>) -> Result<Self, Error> {
        let chain_root = optional(options.chain_root)?;
        let (key_set, context, free) = key_set_for_c(options.key_set);
        let given = ffi::LoginOptions {
            protocols: options.protocols.as_ptr(),
            protocol_count: options.protocols.len(),
            key_set,
            context,
            free,
            chain_root: text_of(&chain_root),
            max_client_data: options.max_client_data,
            offline: options.offline.into(),
            ..Default::default()
        };
        let handle = made(|handle| unsafe { ffi::tickferry_login_create(game.handle, &given, handle) })?;
        Ok(Self { handle, on_one_thread: PhantomData })
    }

    /// Replaces the handler of those who have logged in, without which all are refused. It takes the place of
    /// [`Endpoint::on_open`]. The connection is activated, and has been sent PlayStatus. A panic closes it.
    pub fn on_player<F: FnMut(Connection, Player) + 'static>(&self, handler: F) -> Result<(), Error> {
        unsafe extern "C" fn call<F: FnMut(Connection, Player)>(
            context: ffi::Context,
            connection: ffi::Handle,
            told: &ffi::Player,
        ) -> i32 {
            fallible(|| unsafe {
                let player = Player {
                    name: text_at(told.name).into(),
                    xuid: text_at(told.xuid).into(),
                    uuid: text_at(told.uuid).into(),
                    protocol: told.protocol,
                    signed_in: told.signed_in != 0,
                    client_data: text_at(told.client_data).into(),
                };
                value_at::<RefCell<F>>(context).borrow_mut()(Connection::of(connection), player);
                Ok(0)
            })
        }
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe { ffi::tickferry_login_on_player(self.handle, call::<F>, context, free) }).map(drop)
    }

    /// Replaces the handler of the connections that end before that: they were refused, took too long, or left.
    pub fn on_failure<F: FnMut(Connection, CloseReason) + 'static>(&self, handler: F) -> Result<(), Error> {
        let (context, free) = hand_over(RefCell::new(handler));
        check(unsafe { ffi::tickferry_login_on_failure(self.handle, call_close::<F>, context, free) }).map(drop)
    }

    /// Takes a connection from [`Endpoint::open`], before the next drain. It comes to [`Endpoint::on_close`] even if it
    /// fails. Over NetherNet, nobody counts as signed in without an `offer_key`.
    pub fn begin(&self, connection: Connection, offer_key: Option<&OfferKey>) -> Result<(), Error> {
        check(unsafe { ffi::tickferry_login_begin(self.handle, connection.handle, offer_key) }).map(drop)
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        unsafe { ffi::tickferry_login_destroy(self.handle) };
    }
}

/// For a login of your own, before activation: the key that a `nethernet://` listener has found to have signed this
/// connection's offer.
pub fn offer_key(connection: Connection) -> Result<Option<OfferKey>, Error> {
    let mut key = [0; 120];
    // SAFETY: the library checks the handle.
    let found = unless_gone(unsafe { ffi::tickferry_bedrock_offer_key(connection.handle, &mut key) })?;
    Ok((found != 0).then_some(key))
}

/// Shows `message` to a client of that protocol, and closes its connection with a linger in which it can read that.
pub fn kick(connection: Connection, protocol: i32, message: &str) -> Result<(), Error> {
    // SAFETY: the library checks the handle, and copies the text.
    unless_gone(unsafe { ffi::tickferry_bedrock_kick(connection.handle, protocol, c_message(message).as_ptr()) })
        .map(drop)
}

pub(super) fn key_set_for_c(source: Option<KeySetSource>) -> (ffi::KeySetSource, ffi::Context, ffi::Free) {
    /// The source, and what it gave last.
    type Held = Mutex<(KeySetSource, CString)>;

    unsafe extern "C" fn call(context: ffi::Context, json: *mut ffi::Text) -> i32 {
        fallible(|| {
            let (source, last) = &mut *lock(unsafe { value_at::<Held>(context) });
            *last = CString::new(source()?).map_err(|_| "the key set holds a zero byte")?;
            unsafe { *json = last.as_ptr() };
            Ok(0)
        })
    }
    source.map_or((None, ptr::null_mut(), None), |source| {
        let (context, free) = hand_over::<Held>(Mutex::new((source, CString::default())));
        (Some(call), context, free)
    })
}
