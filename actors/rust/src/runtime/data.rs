//! The values that a game keeps with a connection, behind the user pointer of C.

use std::any::{type_name, Any};
use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;

use super::connection::unless_gone;
use super::{ffi, Connection};
use crate::callback::{hand_over, value_at};
use crate::Error;

/// Each is a `RefCell<T>`, for a `T` that is `Send`. Only `with_data` makes a second reference, which keeps the value
/// if its closure ends the connection. No move begins while there is one, so the whole may change threads.
type Values = RefCell<Vec<Rc<dyn Any>>>;

fn in_use(what: &str) -> Error {
    Error::Misuse(format!("a with_data() of this connection is still using {what}"))
}

impl Connection {
    /// Keeps `value` with the connection, in place of any other `T`. It moves with the connection, and is dropped on the
    /// game thread: after the close handler, or with the endpoint. False, and it is dropped, if that has passed.
    ///
    /// ```compile_fail,E0277
    /// fn name(player: tickferry::runtime::Connection, name: std::rc::Rc<str>) {
    ///     player.set_data(name).unwrap();
    /// }
    /// ```
    pub fn set_data<T: Send + 'static>(self, value: T) -> Result<bool, Error> {
        if self.values(|_| ())?.is_none() {
            let (context, free) = hand_over(Values::default());
            // SAFETY: the library checks the handle, and frees the values on a game thread.
            unless_gone(unsafe { ffi::tickferry_connection_set_user_data(self.handle, context, free) })?;
        }
        let value: Rc<dyn Any> = Rc::new(RefCell::new(value));
        let replaced = self.values(|values| {
            let old = index_of::<T>(values).map(|index| values.swap_remove(index));
            values.push(Rc::clone(&value));
            old
        })?;
        Ok(replaced.is_some())
    }

    /// Lends its `T` to `work`. `None` if it has none, or has closed or moved. It is an error while that `T` is lent.
    pub fn with_data<T: 'static, R>(self, work: impl FnOnce(&mut T) -> R) -> Result<Option<R>, Error> {
        let found = self.values(|values| index_of::<T>(values).map(|index| Rc::clone(&values[index])))?.flatten();
        match found.as_ref().and_then(|value| value.downcast_ref::<RefCell<T>>()) {
            Some(value) => Ok(Some(work(&mut *value.try_borrow_mut().map_err(|_| in_use(type_name::<T>()))?))),
            None => Ok(None),
        }
    }

    /// Takes its `T` back, as a close handler may, to save it. It is an error while that `T` is lent.
    pub fn take_data<T: 'static>(self) -> Result<Option<T>, Error> {
        let taken = self.values(|values| match index_of::<T>(values) {
            Some(index) if Rc::strong_count(&values[index]) != 1 => Err(in_use(type_name::<T>())),
            index => Ok(index.map(|index| values.swap_remove(index))),
        })?;
        let value = taken.transpose()?.flatten().and_then(|value| value.downcast::<RefCell<T>>().ok());
        Ok(value.and_then(|value| Rc::try_unwrap(value).ok()).map(RefCell::into_inner))
    }

    pub(super) fn require_data_unused(self) -> Result<(), Error> {
        match self.values(|values| values.iter().any(|value| Rc::strong_count(value) != 1))? {
            Some(true) => Err(in_use("a value; move the connection once that has returned")),
            _ => Ok(()),
        }
    }

    /// `work` must run none of the host's code, which could free them.
    fn values<R>(self, work: impl FnOnce(&mut Vec<Rc<dyn Any>>) -> R) -> Result<Option<R>, Error> {
        let mut values = ptr::null_mut();
        // SAFETY: the library checks the handle, and only `set_data` sets its pointer.
        match unsafe { ffi::tickferry_connection_get_user_data(self.handle, &mut values) } {
            0 if !values.is_null() => Ok(Some(work(&mut unsafe { value_at::<Values>(values) }.borrow_mut()))),
            0 | ffi::STALE_HANDLE => Ok(None),
            error => Err(Error::of_result(error)),
        }
    }
}

fn index_of<T: 'static>(values: &[Rc<dyn Any>]) -> Option<usize> {
    values.iter().position(|value| value.is::<RefCell<T>>())
}
