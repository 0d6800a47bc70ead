use std::ffi::CString;
use std::fmt;

use crate::callback::text_at;
use crate::ffi;

/// Why a job gave no value, or a call failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The job panicked, or its handler failed, with this message.
    Failed(String),
    /// The site was at this limit.
    Full(String),
    /// The site closed first.
    Closed {
        /// True only for a reply that a handler had put off.
        started: bool,
    },
    /// Its ticket was cancelled, or its owner revoked.
    Cancelled,
    /// The deadline came before the job started.
    TimedOut,
    /// The deadline came after the job started.
    StillRunning,
    /// The game thread waited on its own site.
    WouldDeadlock {
        /// Whether the job had started.
        started: bool,
    },
    /// No handler has that name.
    NoHandler,
    /// The job ran, but its promise was dropped or its owner revoked before the reply was taken.
    Dropped,
    /// A call was not allowed: a bad argument, or the wrong moment.
    Misuse(String),
    /// The configuration has these problems, one a line.
    Config(String),
    /// The system refused something, such as a port, a file or memory.
    System(String),
}

impl Error {
    /// Whether the job started. If not, it never will, so it is safe to ask again.
    pub fn started(&self) -> bool {
        match self {
            Self::Closed { started } | Self::WouldDeadlock { started } => *started,
            other => matches!(other, Self::Failed(_) | Self::StillRunning | Self::Dropped),
        }
    }

    /// Nothing for a job that is done.
    pub(crate) fn of_reply(reply: &ffi::Reply) -> Option<Self> {
        let started = reply.started != 0;
        // SAFETY: a reply's text is never null, and lasts as long as its ticket.
        let text = || unsafe { text_at(reply.error) }.into_owned();
        Some(match reply.outcome {
            0 => return None,
            1 => Self::Failed(text()),
            2 => Self::Full(text()),
            3 => Self::Closed { started },
            4 => Self::Cancelled,
            5 => Self::TimedOut,
            6 => Self::StillRunning,
            7 => Self::WouldDeadlock { started },
            8 => Self::NoHandler,
            9 => Self::Dropped,
            newer => Self::Failed(format!("outcome {newer}, which this crate does not know")),
        })
    }

    /// For the negative result of the last call on this thread.
    #[cold]
    pub(crate) fn of_result(result: i32) -> Self {
        // SAFETY: the message is this thread's, and lasts until its next call.
        let text = unsafe { text_at(ffi::tickferry_error_message()) }.into_owned();
        match result {
            ffi::FAILED | ffi::NO_MEMORY => Self::System(text),
            ffi::BAD_CONFIG => Self::Config(text),
            _ => Self::Misuse(text),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Failed(text) | Self::Full(text) | Self::Misuse(text) | Self::Config(text) | Self::System(text) => {
                text
            }
            Self::Closed { .. } => "the site is closed",
            Self::Cancelled => "the job was cancelled",
            Self::TimedOut => "the game thread did not start the job in time",
            Self::StillRunning => "the job was still running at its deadline",
            Self::WouldDeadlock { .. } => "the game thread cannot wait on its own site",
            Self::NoHandler => "no handler has that name",
            Self::Dropped => "the job ran, but its reply was dropped",
        })
    }
}

impl std::error::Error for Error {}

/// A C function's result: a count, a truth or an enum.
#[inline]
pub(crate) fn check(result: i32) -> Result<usize, Error> {
    usize::try_from(result).map_err(|_| Error::of_result(result))
}

/// The handle that a C function writes.
#[inline]
pub(crate) fn made(make: impl FnOnce(&mut ffi::Handle) -> i32) -> Result<ffi::Handle, Error> {
    let mut handle = ffi::Handle::default();
    check(make(&mut handle)).map(|_| handle)
}

/// For a name or a setting, which a zero would cut short.
pub(crate) fn c_name(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::Misuse(format!("{text:?} holds a zero byte")))
}

/// For a message, which is better changed than lost.
pub(crate) fn c_message(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
