//! Keeps toolmoat's conversations, tokens and approvals in Redis, so that replicas agree on them.
//!
//! ```no_run
//! let store = toolmoat_redis::RedisStore::connect("redis://127.0.0.1:6379/0")?;
//! let policy = toolmoat::Policy::from_file("toolmoat.toml")?;
//! let host = toolmoat::Host::builder(policy).conversation_store(store).build()?;
//! # Ok::<(), toolmoat::Error>(())
//! ```
//!
//! The records of one kind, which is the first word of their keys, are the fields of the hash `toolmoat:KIND`. So
//! listing the approvals reads no other key of the database. Each record carries its own version.

mod pool;

use std::{fmt, io};

use toolmoat::{ConversationStore, Error, ErrorKind};

use pool::Pool;

/// Records of one kind. Nothing is ever dropped to make room.
const MAX_RECORDS: u64 = 200_000;
const MAX_RECORD: usize = 4 << 20;

/// Takes the hash, and then the field, the old and the new text in the form of [`argument`], and [`MAX_RECORDS`].
/// Returns 1 if it swapped, 0 if the old text is not there, and -1 if the hash is full.
const SWAP: &str = "
local held = redis.call('HGET', KEYS[1], ARGV[1])
if (held and '=' .. held or '') ~= ARGV[2] then return 0 end
if ARGV[3] == '' then redis.call('HDEL', KEYS[1], ARGV[1]) return 1 end
if not held and redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[4]) then return -1 end
redis.call('HSET', KEYS[1], ARGV[1], string.sub(ARGV[3], 2))
return 1";

/// A [`ConversationStore`] in one Redis database. All hosts that use the database share their conversations.
///
/// Each operation has five seconds, and a lost connection is made again. No message holds the password.
pub struct RedisStore(Pool);

impl RedisStore {
    /// Connects to `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or to `rediss://…` with TLS. This blocks.
    ///
    /// It fails if the server does not answer, or if it is set to evict keys, which would lose labels.
    pub fn connect(url: &str) -> Result<Self, Error> {
        let unusable = |cause: &dyn fmt::Display| {
            Error::new(ErrorKind::Conversation, format!("the store of conversations cannot be used: {cause}"))
        };
        let store = Self(Pool::new(url.trim()).map_err(|cause| unusable(&cause))?);
        // A swap that changes nothing shows that this user may run the script.
        store.compare_and_swap("probe-connect", None, None).map_err(|cause| unusable(&cause))?;
        // Some services do not offer this command.
        if store.0.read::<String>(redis::cmd("INFO").arg("memory")).is_ok_and(|info| evicts(&info)) {
            let cause = "evicts keys when it is full, which would lose labels; set `maxmemory-policy noeviction`";
            return Err(unusable(&format_args!("Redis at {} {cause}", store.0.address())));
        }
        Ok(store)
    }
}

impl ConversationStore for RedisStore {
    fn get(&self, key: &str) -> io::Result<Option<String>> {
        self.0.read(redis::cmd("HGET").arg(hash_of(key)?).arg(key))
    }

    fn compare_and_swap(&self, key: &str, old: Option<&str>, new: Option<&str>) -> io::Result<bool> {
        if new.is_some_and(|text| text.len() > MAX_RECORD) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut swap = redis::cmd("EVAL");
        swap.arg(SWAP).arg(1).arg(hash_of(key)?).arg(key).arg(argument(old)).arg(argument(new)).arg(MAX_RECORDS);
        match self.0.write::<i64>(&swap)? {
            ..0 => {
                let message = format!("it holds {MAX_RECORDS} records; end old ones with `toolmoat conversation end`");
                Err(io::Error::new(io::ErrorKind::StorageFull, message))
            }
            swapped => Ok(swapped == 1),
        }
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        let mut keys: Vec<String> = self.0.read(redis::cmd("HKEYS").arg(hash_of(prefix)?))?;
        keys.retain(|key| key.starts_with(prefix));
        Ok(keys)
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RedisStore").field(&self.0.address()).finish()
    }
}

/// The hash of the records whose keys start like `key`.
fn hash_of(key: &str) -> io::Result<String> {
    let (kind, _) =
        key.split_once('-').ok_or_else(|| io::Error::other(format!("{key:?} is not the key of a record")))?;
    Ok(format!("toolmoat:{kind}"))
}

/// Tells an empty text from none.
fn argument(text: Option<&str>) -> String {
    text.map(|text| format!("={text}")).unwrap_or_default()
}

/// Whether a server with this `INFO memory` drops keys that have no expiry.
fn evicts(info: &str) -> bool {
    let field = |name: &str| info.lines().find_map(|line| line.strip_prefix(name));
    field("maxmemory_policy:").is_some_and(|policy| policy.starts_with("allkeys")) && field("maxmemory:") != Some("0")
}
