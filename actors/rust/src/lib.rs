//! Runs closures on a game's thread, from any other thread, with replies, timeouts and cancellation.
//!
//! ```
//! use std::{thread, time::Duration};
//!
//! static SITE: tickferry::DrainSite = tickferry::DrainSite::new();
//!
//! let asker = thread::spawn(|| SITE.post(|| 7, Duration::from_secs(60)).wait());
//! while SITE.drain().drained == 0 {} // the game thread does this in a hook
//! assert_eq!(asker.join().unwrap(), Ok(7));
//! ```
//!
//! The `runtime` feature adds operations and an inspector over HTTP, and connections whose compression and
//! encryption run off the game thread.

#![deny(missing_docs, unsafe_op_in_unsafe_fn)]

mod callback;
mod error;
mod ffi;
mod job;
mod owner;
mod queue;
#[cfg(feature = "runtime")]
pub mod runtime;
mod shutdown;
mod site;
mod stats;
mod ticket;
mod timer;

#[cfg(all(doctest, feature = "runtime"))]
#[doc = include_str!("../../../docs/rust.md")]
mod manual {}

pub use error::Error;
pub use owner::{Owner, Promise};
pub use queue::{DrainResult, Queue};
pub use shutdown::{shutdown, start};
pub use site::DrainSite;
pub use stats::{HandlerStats, Stats, Timing};
pub use ticket::Ticket;
