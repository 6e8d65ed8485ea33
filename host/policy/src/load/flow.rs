//! Reads `[flow]`.

use super::error::LoadError;
use super::node::Node;
use super::{http, keys, terms, workspace};
use crate::http::Hosts;
use crate::model::FlowSettings;
use crate::terms::Handling;

pub(super) fn flow(node: Node<'_>) -> Result<FlowSettings, LoadError> {
    let table = node.table(keys::FLOW)?;
    let patterns = |key| table.optional(key, |node| node.list(workspace::pattern));
    Ok(FlowSettings {
        sensitive: patterns("sensitive")?,
        untrusted: patterns("untrusted")?,
        start: table.optional("start", terms::labels)?.unwrap_or_default(),
        links: table.list("links", |node| if node.word()? == "*" { Ok(Hosts::Any) } else { http::host(node) })?,
        otherwise: table.optional("otherwise", |node| terms::handling(node, Handling::Ask))?.unwrap_or_default(),
    })
}
