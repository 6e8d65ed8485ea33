//! `wasi:keyvalue`, served from the core's state. Its resource types are only labels for our own values in the table.

use std::sync::Arc;

use toolmoat_core::gate::Gate;
use toolmoat_core::state::{State, StateError, Version};
use wasmtime::component::{HasData, Linker, Resource, ResourceTable};

use self::bindings::wasi::keyvalue::atomics::{self, Cas, CasError};
use self::bindings::wasi::keyvalue::store::{self, Bucket, Error, KeyResponse};
use super::refused::text_or_trap;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolmoat:host; world state {
            import wasi:keyvalue/store@0.2.0-draft2;
            import wasi:keyvalue/atomics@0.2.0-draft2;
        }",
        imports: { default: trappable },
    });
}

type Answer<T> = wasmtime::Result<Result<T, Error>>;

pub(crate) struct KeyValueView<'a> {
    pub(crate) gate: &'a Arc<Gate>,
    pub(crate) table: &'a mut ResourceTable,
}

impl HasData for KeyValueView<'static> {
    type Data<'a> = KeyValueView<'a>;
}

pub(crate) fn link<T>(linker: &mut Linker<T>, view: fn(&mut T) -> KeyValueView<'_>) -> wasmtime::Result<()> {
    store::add_to_linker::<_, KeyValueView<'static>>(linker, view)?;
    atomics::add_to_linker::<_, KeyValueView<'static>>(linker, view)
}

/// What a guest's `cas` stands for.
struct Watched {
    state: Arc<State>,
    key: String,
    version: Version,
}

impl Watched {
    fn refresh(&mut self) -> Result<Option<Vec<u8>>, StateError> {
        self.state.get(&self.key).inspect(|value| self.version = Version::of(value.as_deref()))
    }
}

fn answer<T>(result: Result<T, StateError>) -> Answer<T> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(StateError::Refused(refused)) => text_or_trap(refused).map(|_| Err(Error::AccessDenied)),
        Err(other) => Ok(Err(Error::Other(other.to_string()))),
    }
}

impl KeyValueView<'_> {
    fn state(&self, bucket: &Resource<Bucket>) -> wasmtime::Result<&Arc<State>> {
        Ok(self.table.get(&Resource::new_borrow(bucket.rep()))?)
    }

    fn hand_over<Ours: Send + 'static, Label>(&mut self, result: Result<Ours, StateError>) -> Answer<Resource<Label>> {
        Ok(match answer(result)? {
            Ok(value) => Ok(Resource::new_own(self.table.push(value)?.rep())),
            Err(error) => Err(error),
        })
    }
}

impl store::Host for KeyValueView<'_> {
    fn open(&mut self, identifier: String) -> Answer<Resource<Bucket>> {
        match State::open(self.gate) {
            Ok(_) if !matches!(identifier.as_str(), "" | "default") => Ok(Err(Error::NoSuchStore)),
            opened => self.hand_over(opened.map(Arc::new).map_err(StateError::from)),
        }
    }
}

impl store::HostBucket for KeyValueView<'_> {
    fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Option<Vec<u8>>> {
        answer(self.state(&bucket)?.get(&key))
    }

    fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Answer<()> {
        answer(self.state(&bucket)?.set(&key, Some(&value)))
    }

    fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<()> {
        answer(self.state(&bucket)?.set(&key, None))
    }

    fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<bool> {
        answer(self.state(&bucket)?.get(&key).map(|value| value.is_some()))
    }

    fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<String>) -> Answer<KeyResponse> {
        let after = |keys: Vec<String>| keys.into_iter().filter(|key| Some(key) > cursor.as_ref()).collect();
        answer(self.state(&bucket)?.keys().map(|keys| KeyResponse { keys: after(keys), cursor: None }))
    }

    fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Arc<State>>::new_own(bucket.rep()))?;
        Ok(())
    }
}

impl atomics::Host for KeyValueView<'_> {
    fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: i64) -> Answer<i64> {
        answer(self.state(&bucket)?.increment(&key, delta))
    }

    fn swap(&mut self, cas: Resource<Cas>, value: Vec<u8>) -> wasmtime::Result<Result<(), CasError>> {
        let mut watched: Watched = self.table.delete(Resource::new_own(cas.rep()))?;
        let failed = match watched.state.swap(&watched.key, watched.version, &value) {
            Ok(true) => return Ok(Ok(())),
            other => other.and_then(|_| watched.refresh()).map(|_| watched),
        };
        Ok(Err(self.hand_over(failed)?.map_or_else(CasError::StoreError, CasError::CasFailed)))
    }
}

impl atomics::HostCas for KeyValueView<'_> {
    fn new(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Resource<Cas>> {
        let mut watched = Watched { state: self.state(&bucket)?.clone(), key, version: Version::of(None) };
        self.hand_over(watched.refresh().map(|_| watched))
    }

    fn current(&mut self, cas: Resource<Cas>) -> Answer<Option<Vec<u8>>> {
        answer(self.table.get_mut(&Resource::<Watched>::new_borrow(cas.rep()))?.refresh())
    }

    fn drop(&mut self, cas: Resource<Cas>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Watched>::new_own(cas.rep()))?;
        Ok(())
    }
}
