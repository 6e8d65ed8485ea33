//! `builtin:files`: tools that read, search and change the files of a workspace.
//!
//! This is an ordinary component. The host judges every path, so each is handed over as the caller typed it. Whatever
//! a tool shows or matches against is text that the host has already redacted.

mod change;
mod disk;
mod edit;
mod glob;
mod grep;
mod info;
mod list;
mod page;
mod paths;
mod read;
// The source is shared, not the crate: a dependency outside this workspace would put the checkout's path in the build.
#[allow(dead_code, reason = "the host uses the rest")]
#[path = "../../../host/text/src/sniff.rs"]
mod sniff;
mod walk;

use toolmoat_sdk::{Need, Tool};

fn reads(tool: Tool, title: &'static str) -> Tool {
    tool.title(title).read_only().idempotent().needs(Need::Read)
}

fn writes(tool: Tool, title: &'static str) -> Tool {
    tool.title(title).needs(Need::Write)
}

toolmoat_sdk::export! {
    tools: [
        reads(Tool::new("read_file", read::read_file), "Read a file"),
        reads(Tool::new("list_directory", list::list_directory), "List a directory"),
        reads(Tool::new("search_files", list::search_files), "Find files by name"),
        reads(Tool::new("grep", grep::grep), "Search the text of files"),
        reads(Tool::new("get_file_info", info::get_file_info), "Describe a file"),
        writes(Tool::new("write_file", change::write_file), "Write a file").destructive().idempotent(),
        writes(Tool::new("edit_file", edit::edit_file), "Edit a file").destructive(),
        writes(Tool::new("move_file", change::move_file), "Move or rename").destructive(),
        writes(Tool::new("create_directory", change::create_directory), "Create a directory").idempotent(),
        writes(Tool::new("delete_file", change::delete_file), "Delete a file").destructive(),
    ],
    wants: { "read": ["."] },
}
