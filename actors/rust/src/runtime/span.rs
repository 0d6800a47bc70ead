use std::marker::PhantomData;

use super::{ffi, Endpoint};

/// Ends a tick or a span when it is dropped. One that is still open ends with the span, drain or tick around it.
#[must_use = "it ends at once unless it is kept, as in `let _span = ...`"]
pub struct Span {
    endpoint: ffi::Handle,
    id: u64, // 0 if it did not begin
    on_one_thread: PhantomData<*const ()>,
}

impl Endpoint {
    /// Marks one tick of the game for the inspector, and ends the last one if that is still open. Leave the wait for the
    /// next tick outside it. Its number is one more than the last one's, or 0.
    #[inline]
    pub fn begin_tick(&self) -> Span {
        self.begin_tick_numbered(ffi::NEXT_TICK)
    }

    /// As [`begin_tick`](Self::begin_tick), with the game's own number, which slow ticks and recordings then have.
    #[inline]
    pub fn begin_tick_numbered(&self, number: u64) -> Span {
        let mut span = Span { endpoint: self.handle, id: 0, on_one_thread: PhantomData };
        // SAFETY: the handle is checked.
        unsafe { ffi::tickferry_endpoint_begin_tick(self.handle, number, &mut span.id) };
        span
    }

    /// Marks a piece of the game's own work, in a tick or not.
    #[inline]
    pub fn span(&self, name: &str) -> Span {
        let mut span = Span { endpoint: self.handle, id: 0, on_one_thread: PhantomData };
        // SAFETY: the handle is checked, and the name is only read during the call.
        unsafe { ffi::tickferry_endpoint_begin_span(self.handle, name.as_ptr().cast(), name.len(), &mut span.id) };
        span
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the handle is checked, so the endpoint may be gone.
        unsafe { ffi::tickferry_endpoint_end_span(self.endpoint, self.id) };
    }
}
