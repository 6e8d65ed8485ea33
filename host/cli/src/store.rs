//! The option `--store`: where conversations, tokens and approvals are kept.

use std::sync::Arc;

use toolmoat::Builder;
use toolmoat_core::conversation::Desk;
use toolmoat_redis::RedisStore;

use crate::Failure;

#[derive(clap::Args)]
pub struct Store {
    /// Keep conversations and approvals in this Redis, such as redis://HOST:6379/0 [default: local, the state directory]
    #[arg(long, global = true, value_name = "URL", env = "TOOLMOAT_STORE", hide_env_values = true)]
    store: Option<String>,
}

impl Store {
    /// `builder` with this store.
    pub fn apply(&self, builder: Builder) -> Result<Builder, Failure> {
        Ok(self.connect()?.into_iter().fold(builder, Builder::conversation_store))
    }

    /// The conversations in this store, unless it is the local one.
    pub fn shared_desk(&self) -> Result<Option<Desk>, Failure> {
        Ok(self.connect()?.map(|store| Desk::in_store(Arc::new(store))))
    }

    fn connect(&self) -> Result<Option<RedisStore>, Failure> {
        match self.store.as_deref().map(str::trim) {
            None | Some("local") => Ok(None),
            // A replica that fell back to its own store would miss the labels that the others raise.
            Some("") => Err(Failure::usage("`--store` or TOOLMOAT_STORE is empty; give a redis:// URL, or `local`")),
            Some(url) => Ok(Some(RedisStore::connect(url)?)),
        }
    }
}
