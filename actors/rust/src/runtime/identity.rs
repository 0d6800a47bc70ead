use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::{ffi, name_of, text_made};
use crate::error::{c_message, c_name, check, made};
use crate::Error;

/// What a client knows its server by: an X25519 public key. It is no secret. Its text is 64 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey(pub [u8; 32]);

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut key = [0; 32];
        // The error of `c_name` would quote the text, which may be an identity given by mistake.
        // SAFETY: the text is copied.
        check(unsafe { ffi::tickferry_public_key_parse(c_message(text).as_ptr(), &mut key) }).map(|_| Self(key))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

/// A server's lasting key pair. Any thread. The connections that were opened with it may outlive it.
pub struct Identity {
    pub(super) handle: ffi::Handle,
}

// SAFETY, for each call below: the handle is live, and what is passed is copied.
impl Identity {
    /// A new one, from the system's randomness.
    pub fn generate() -> Result<Self, Error> {
        made(|handle| unsafe { ffi::tickferry_identity_generate(handle) }).map(|handle| Self { handle })
    }

    /// From a file of `tickferry keygen`. Anything else is an [`Error::Config`].
    pub fn load(file: impl AsRef<Path>) -> Result<Self, Error> {
        let name = c_name(name_of(file.as_ref())?)?;
        made(|handle| unsafe { ffi::tickferry_identity_load(name.as_ptr(), handle) }).map(|handle| Self { handle })
    }

    /// From the text of such a file. The error quotes none of it.
    pub fn parse(text: &str) -> Result<Self, Error> {
        made(|handle| unsafe { ffi::tickferry_identity_parse(c_message(text).as_ptr(), handle) })
            .map(|handle| Self { handle })
    }

    /// What to give its clients.
    pub fn public_key(&self) -> PublicKey {
        let mut key = [0; 32];
        unsafe { ffi::tickferry_identity_public_key(self.handle, &mut key) };
        PublicKey(key)
    }

    /// The text of its file, which holds the private key.
    pub fn to_secret_text(&self) -> Result<String, Error> {
        unsafe { text_made(|text| ffi::tickferry_identity_secret_text(self.handle, text)) }
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Identity({})", self.public_key())
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_identity_destroy(self.handle) };
    }
}
