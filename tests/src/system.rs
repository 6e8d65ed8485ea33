//! Puts a test's own resolver in place of the machine's.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use toolmoat::Builder;
use toolmoat_core::handles::System;

/// Has the host ask `resolver` for the addresses of a name.
pub fn resolve_with(
    builder: Builder,
    resolver: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
) -> Builder {
    builder.system(System { resolver: Arc::new(resolver), ..System::default() })
}
