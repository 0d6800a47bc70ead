use std::fmt;

use super::{ffi, Connection};
use crate::callback::text_at;

macro_rules! causes {
    ($($name:ident)*) => {
        /// What ended a connection. It is displayed as a name such as "remote_close".
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum Cause {
            $($name,)*
            /// One of a later library.
            Unknown = -1,
        }

        const CAUSES: &[Cause] = &[$(Cause::$name),*];
    };
}

// In the order of their numbers.
causes! {
    LocalClose RemoteClose Shutdown BadHeader BadChecksum UnknownCompression BadCompressedData TooLarge TruncatedBatch
    TooManyPackets EmptyPacket RateLimited ReceiveOverflow SendOverflow HandshakeTimeout CloseTimeout
    TooManyConnections TransportError PeerError HandlerError BadCounter EmptyPiece TooManyPieces BadHandshake
    WrongServerKey ReplayedHandshake BadToken
}

impl Cause {
    /// False for an orderly end: a close by either side, or a shutdown.
    pub fn is_fault(self) -> bool {
        !matches!(self, Self::LocalClose | Self::RemoteClose | Self::Shutdown)
    }

    fn of(number: i32) -> Self {
        usize::try_from(number).ok().and_then(|index| CAUSES.get(index)).map_or(Self::Unknown, |cause| *cause)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&name_of_cause(*self as i32))
    }
}

fn name_of_cause(number: i32) -> String {
    // SAFETY: any number has a name, which is static.
    unsafe { text_at(ffi::tickferry_cause_name(number)) }.into()
}

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CloseReason {
    /// The cause, to match on.
    pub kind: Cause,
    /// Its name, such as "remote_close".
    pub cause: String,
    /// It names the limit and its setting, where there is one.
    pub detail: String,
    /// That of [`Connection::close_with_code`]: this end's or, for [`Cause::RemoteClose`], the peer's.
    pub code: u32,
}

impl Connection {
    /// From the end of the connection, until its close handler has returned.
    pub fn close_reason(self) -> Option<CloseReason> {
        let mut reason = ffi::CloseReason::default();
        // SAFETY: the library checks the handle, and the text lasts as long as that does.
        (unsafe { ffi::tickferry_connection_get_close_reason(self.handle, &mut reason) } == 1).then(|| CloseReason {
            kind: Cause::of(reason.cause),
            cause: name_of_cause(reason.cause),
            detail: unsafe { text_at(reason.detail) }.into(),
            code: reason.code,
        })
    }
}

#[test]
fn every_cause_of_the_library_has_its_variant() {
    for (number, cause) in (0..).zip(CAUSES) {
        assert_eq!((Cause::of(number), *cause as i32), (*cause, number));
        assert_eq!(cause.to_string().replace('_', ""), format!("{cause:?}").to_lowercase());
    }
    let next = CAUSES.len() as i32;
    assert_eq!((name_of_cause(next), Cause::of(next)), (Cause::Unknown.to_string(), Cause::Unknown));
}
