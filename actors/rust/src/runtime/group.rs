use std::marker::PhantomData;

use super::connection::unless_gone;
use super::{ffi, Connection, SendOptions};
use crate::Error;

/// A set of one endpoint's connections, which leave it when they close. It cannot leave the game thread.
#[derive(Debug)]
pub struct Group {
    handle: ffi::Handle,
    on_one_thread: PhantomData<*const ()>,
}

// SAFETY: as for a connection.
impl Group {
    pub(super) fn of(handle: ffi::Handle) -> Self {
        Self { handle, on_one_thread: PhantomData }
    }

    /// False if it is a member already, or closed.
    pub fn add(&self, connection: Connection) -> Result<bool, Error> {
        Ok(unless_gone(unsafe { ffi::tickferry_group_add(self.handle, connection.handle) })? != 0)
    }

    /// It still gets what was sent before. False if it is no member.
    pub fn remove(&self, connection: Connection) -> Result<bool, Error> {
        Ok(unless_gone(unsafe { ffi::tickferry_group_remove(self.handle, connection.handle) })? != 0)
    }

    /// How many members it has.
    pub fn size(&self) -> usize {
        unless_gone(unsafe { ffi::tickferry_group_size(self.handle) }).unwrap_or(0)
    }

    /// In no particular order.
    pub fn members(&self) -> Vec<Connection> {
        let mut members = vec![Connection::of(ffi::Handle::default()); self.size()];
        let count = unsafe { ffi::tickferry_group_members(self.handle, members.as_mut_ptr().cast(), members.len()) };
        members.truncate(count.try_into().unwrap_or(0));
        members
    }

    /// A send to each member, for the price of one copy. Returns for how many it was queued.
    #[inline]
    pub fn send(&self, packet: &[u8]) -> Result<usize, Error> {
        unless_gone(unsafe { ffi::tickferry_group_send(self.handle, packet.as_ptr(), packet.len(), None) })
    }

    /// As [`send`](Self::send).
    pub fn send_with(&self, packet: &[u8], options: SendOptions) -> Result<usize, Error> {
        unless_gone(unsafe {
            ffi::tickferry_group_send(self.handle, packet.as_ptr(), packet.len(), Some(&options.for_c()))
        })
    }

    /// As [`send`](Self::send), to all but `skipped`, which need not be a member, or open.
    pub fn send_except(&self, skipped: Connection, packet: &[u8]) -> Result<usize, Error> {
        self.send_except_with(skipped, packet, SendOptions::default())
    }

    /// As [`send_except`](Self::send_except).
    pub fn send_except_with(&self, skipped: Connection, packet: &[u8], options: SendOptions) -> Result<usize, Error> {
        unless_gone(unsafe {
            ffi::tickferry_group_send_except(
                self.handle,
                skipped.handle,
                packet.as_ptr(),
                packet.len(),
                &options.for_c(),
            )
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        unsafe { ffi::tickferry_group_destroy(self.handle) };
    }
}
