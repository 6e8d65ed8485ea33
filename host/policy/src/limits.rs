//! The budgets of one call. One table gives each its type, default and greatest value.

use std::time::Duration;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const PIB: u64 = 1 << 50;
const SECOND: u64 = 1000;
/// The longest time that any key accepts, in milliseconds: a week.
pub(crate) const MAX_TIME: u64 = 7 * 24 * 3600 * SECOND;
/// The greatest size that any key accepts.
pub(crate) const MAX_SIZE: u64 = PIB;

/// How a limit is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Time,
    Size,
    Count,
}

impl Unit {
    /// `amount` as a policy would spell it.
    pub(crate) fn show(self, amount: u64) -> String {
        match self {
            Self::Time => humantime::format_duration(Duration::from_millis(amount)).to_string(),
            Self::Count => amount.to_string(),
            Self::Size => in_binary_units(amount).unwrap_or_else(|| format!("{amount}B")),
        }
    }
}

/// A size for a message, exact and in the largest unit that divides it: `5 bytes`, `256KiB`.
pub fn format_size(bytes: u64) -> String {
    in_binary_units(bytes).unwrap_or_else(|| format!("{bytes} bytes"))
}

fn in_binary_units(bytes: u64) -> Option<String> {
    let units = [(PIB, "PiB"), (GIB << 10, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
    let (unit, name) = units.into_iter().find(|(unit, _)| bytes >= *unit && bytes.is_multiple_of(*unit))?;
    Some(format!("{}{name}", bytes / unit))
}

/// A limit's value, as bytes, milliseconds or a count.
trait Amount {
    fn from_amount(amount: u64) -> Self;
    fn amount(&self) -> u64;
}

impl Amount for u64 {
    fn from_amount(amount: u64) -> Self {
        amount
    }
    fn amount(&self) -> u64 {
        *self
    }
}

impl Amount for Duration {
    fn from_amount(amount: u64) -> Self {
        Self::from_millis(amount)
    }
    fn amount(&self) -> u64 {
        self.as_millis().try_into().unwrap_or(u64::MAX)
    }
}

macro_rules! limits {
    ($(#[doc = $doc:literal] $name:ident: $type:ty = $unit:ident($default:expr, $most:expr),)*) => {
        /// What one call may spend. Sizes are in bytes, and no value is zero.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Limits { $(#[doc = $doc] pub $name: $type,)* }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: Amount::from_amount($default),)* }
            }
        }

        impl Limits {
            pub(crate) const KEYS: &[&str] = &[$(stringify!($name),)*];

            /// Each limit's name, unit and amount.
            pub(crate) fn all(&self) -> impl Iterator<Item = (&'static str, Unit, u64)> + use<> {
                [$((stringify!($name), Unit::$unit, self.$name.amount()),)*].into_iter()
            }

            /// These limits, with each amount that `read` gives for a limit's name, unit and greatest value.
            pub(crate) fn overridden<E>(
                mut self,
                read: impl Fn(&str, Unit, u64) -> Result<Option<u64>, E>,
            ) -> Result<Self, E> {
                $(if let Some(amount) = read(stringify!($name), Unit::$unit, $most)? {
                    self.$name = Amount::from_amount(amount);
                })*
                Ok(self)
            }
        }
    };
}

limits! {
    /// The whole call.
    timeout: Duration = Time(30 * SECOND, MAX_TIME),
    /// The guest's memory.
    memory: u64 = Size(256 * MIB, 4 * GIB),
    /// The text and structured data that a call returns.
    output: u64 = Size(256 * KIB, GIB),
    /// The images that a call returns.
    image: u64 = Size(16 * MIB, GIB),
    /// A call's arguments, as JSON.
    arguments: u64 = Size(32 * MIB, GIB),
    /// What a guest writes to the workspace in one call.
    write: u64 = Size(GIB, MAX_SIZE),
    /// The files and directories that a guest holds open at once.
    handles: u64 = Count(256, 1 << 16),
    /// The denials in one call, past which it is ended.
    denials: u64 = Count(100, 1 << 20),
    /// The HTTP requests in one call, redirects included.
    requests: u64 = Count(100, 1 << 20),
    /// The body of one HTTP request.
    request: u64 = Size(32 * MIB, 4 * GIB),
    /// The body of one HTTP response, after decompression.
    response: u64 = Size(32 * MIB, 4 * GIB),
    /// Resolving a name and connecting to it.
    connect: Duration = Time(10 * SECOND, MAX_TIME),
    /// The processes and threads of one command.
    processes: u64 = Count(2048, 1 << 22),
    /// The memory of each process of a command.
    command_memory: u64 = Size(16 * GIB, MAX_SIZE),
    /// Any one file that a command writes.
    file_size: u64 = Size(8 * GIB, MAX_SIZE),
    /// A command's private `HOME` and `TMPDIR`.
    temp: u64 = Size(4 * GIB, MAX_SIZE),
    /// The files in a call's scratch directory, which is held in memory.
    scratch_size: u64 = Size(64 * MIB, 4 * GIB),
    /// The files and directories in it.
    scratch_entries: u64 = Count(10_000, 100_000),
    /// The keys and values in a table's state, for each tenant.
    state_size: u64 = Size(256 * KIB, MIB),
    /// The keys in it.
    state_keys: u64 = Count(1000, 10_000),
}

impl Limits {
    /// The limit with this key: a size in bytes, a time in milliseconds, or a count.
    pub fn get(&self, name: &str) -> Option<u64> {
        self.all().find(|(key, ..)| *key == name).map(|(.., amount)| amount)
    }

    /// The limit with this key as a policy would spell it, such as `256MiB`.
    pub fn show(&self, name: &str) -> Option<String> {
        self.all().find(|(key, ..)| *key == name).map(|(_, unit, amount)| unit.show(amount))
    }
}
