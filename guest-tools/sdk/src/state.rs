//! Values that last between calls, and the conversation's variables.
//!
//! The values need `state = true` in the tool's table, and all of a tenant's conversations share them. A key has 1 to
//! 256 bytes and no control character. A variable has to be listed in the table's `vars`.

use self::bindings::wasi::keyvalue::atomics::{self, Cas, CasError};
use self::bindings::wasi::keyvalue::store::{self, Bucket};
use crate::{Error, Result};

mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package toolmoat:sdk; world state {
            import wasi:keyvalue/store@0.2.0-draft2;
            import wasi:keyvalue/atomics@0.2.0-draft2;
        }",
        world: "toolmoat:sdk/state",
        generate_all,
    });
}

/// The value of one of the conversation's variables, if the conversation has set it.
pub fn variable(name: &str) -> Result<Option<String>> {
    crate::bindings::toolmoat::tool::context::variable(name).map_err(Error::failed)
}

/// The value under `key`.
pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    bucket()?.get(key).map_err(explain)
}

/// Whether there is a value under `key`.
pub fn contains(key: &str) -> Result<bool> {
    bucket()?.exists(key).map_err(explain)
}

/// Every key, in order.
pub fn keys() -> Result<Vec<String>> {
    Ok(bucket()?.list_keys(None).map_err(explain)?.keys)
}

/// Puts `value` under `key`, whatever is there.
pub fn set(key: &str, value: impl AsRef<[u8]>) -> Result<()> {
    bucket()?.set(key, value.as_ref()).map_err(explain)
}

/// Removes `key`, if it is there.
pub fn delete(key: &str) -> Result<()> {
    bucket()?.delete(key).map_err(explain)
}

/// Adds `delta` to the decimal number under `key`, or to zero, and returns the sum.
pub fn increment(key: &str, delta: i64) -> Result<i64> {
    atomics::increment(&bucket()?, key, delta).map_err(explain)
}

/// Replaces the value under `key` with what `change` makes of it, and returns that.
///
/// If another call gets in between, `change` runs again on the new value.
pub fn update(key: &str, mut change: impl FnMut(Option<Vec<u8>>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut cas = Cas::new(&bucket()?, key).map_err(explain)?;
    loop {
        let value = change(cas.current().map_err(explain)?)?;
        match atomics::swap(cas, &value) {
            Ok(()) => return Ok(value),
            Err(CasError::CasFailed(fresh)) => cas = fresh,
            Err(CasError::StoreError(error)) => return Err(explain(error)),
        }
    }
}

fn bucket() -> Result<Bucket> {
    store::open("default").map_err(explain)
}

fn explain(error: store::Error) -> Error {
    match error {
        store::Error::Other(text) => Error::failed(text),
        store::Error::AccessDenied | store::Error::NoSuchStore => {
            Error::failed("this tool may not keep state between calls")
        }
    }
}
