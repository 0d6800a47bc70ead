use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::{ffi, name_of, optional, text_made, text_of};
use crate::error::{c_name, made};
use crate::Error;

/// What a peer's token says, once a listener has checked it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    /// `sub`: who the player is.
    pub subject: String,
    /// `jti`
    pub id: String,
    /// `exp`, in seconds since 1970.
    pub expires: i64,
    /// All of its claims, the issuer's own too, as a JSON object.
    pub json: String,
}

/// For [`TokenKey::issue`]. End it with `..Default::default()`, since fields may be added.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokenOptions<'a> {
    /// Who the player is. It must be set.
    pub subject: &'a str,
    /// The `audience` of the listener that it is for. It must be set.
    pub audience: &'a str,
    /// Zero is a minute.
    pub lifetime: Duration,
    /// Further ones, as a JSON object.
    pub claims: Option<&'a str>,
}

/// What signs tokens: a shared secret for HS256, or a PEM private key for ES256. Any thread.
pub struct TokenKey {
    handle: ffi::Handle,
}

// SAFETY, for each call below: the handle is live, and what is passed is copied.
impl TokenKey {
    /// A file that holds no such key is an [`Error::Config`], which quotes none of it.
    pub fn load(file: impl AsRef<Path>) -> Result<Self, Error> {
        let name = c_name(name_of(file.as_ref())?)?;
        made(|handle| unsafe { ffi::tickferry_token_key_load(name.as_ptr(), handle) }).map(|handle| Self { handle })
    }

    /// From the contents of such a file.
    pub fn parse(contents: impl AsRef<[u8]>) -> Result<Self, Error> {
        let bytes = contents.as_ref();
        made(|handle| unsafe { ffi::tickferry_token_key_parse(bytes.as_ptr(), bytes.len(), handle) })
            .map(|handle| Self { handle })
    }

    /// A JWT that lets one client in, once.
    pub fn issue(&self, options: &TokenOptions<'_>) -> Result<String, Error> {
        let (subject, audience) = (c_name(options.subject)?, c_name(options.audience)?);
        let claims = optional(options.claims)?;
        let given = ffi::TokenOptions {
            subject: subject.as_ptr(),
            audience: audience.as_ptr(),
            lifetime: ffi::nanoseconds(options.lifetime),
            claims: text_of(&claims),
            ..Default::default()
        };
        unsafe { text_made(|token| ffi::tickferry_token_key_issue(self.handle, &given, token)) }
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("TokenKey").finish_non_exhaustive()
    }
}

impl Drop for TokenKey {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { ffi::tickferry_token_key_destroy(self.handle) };
    }
}
