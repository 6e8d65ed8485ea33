//! Write a toolmoat tool as a typed Rust function.
//!
//! A tool takes one struct. The doc comment on that struct is the tool's description, and its fields, with their doc
//! comments, are the tool's input schema. Build the crate as a `cdylib` for `wasm32-wasip2`.
//!
//! ```
//! use schemars::JsonSchema;
//! use serde::Deserialize;
//! use toolmoat_sdk::{Need, Result, Tool, workspace};
//!
//! /// Counts the words in a text file.
//! #[derive(Deserialize, JsonSchema)]
//! struct CountWords {
//!     /// The file, relative to the workspace root.
//!     path: String,
//! }
//!
//! fn count_words(args: CountWords) -> Result<String> {
//!     let text = workspace::read_text(&args.path)?;
//!     Ok(text.split_whitespace().count().to_string())
//! }
//!
//! toolmoat_sdk::export! {
//!     tools: [Tool::new("count_words", count_words).read_only().needs(Need::Read)],
//!     wants: { "read": ["."] },
//! }
//! ```
//!
//! Every call runs in a new instance, so nothing kept in memory survives it: what must last goes in [`state`].
//! `std::fs` works, inside the tool's grant.

pub mod commands;
pub mod context;
mod error;
#[cfg(feature = "http")]
pub mod http;
mod output;
mod schema;
pub mod state;
mod tool;
pub mod workspace;

pub use error::{Error, ErrorKind, Result};
pub use output::{Image, IntoOutput, Output, Structured};
pub use tool::{Need, Tool};
pub use {schemars, serde, serde_json};

/// The raw imports and exports of the `toolmoat:tool` world.
#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "tool",
        pub_export_macro: true,
        export_macro_name: "export_component",
        default_bindings_module: "$crate::bindings",
    });
}

/// What [`export!`] expands to.
#[doc(hidden)]
pub mod glue {
    pub use crate::bindings::exports::toolmoat::tool::tools::{Failure, Guest, Manifest, Output};
    pub use crate::tool::{call, describe};
}

/// Makes this crate a component that offers `tools`, a list of [`Tool`]s. Use it once.
///
/// `wants` is optional: a JSON object with any of the policy's keys `read`, `write`, `commands`, `http`, `env`,
/// `scratch`, `state` and `vars`, in the policy's own forms.
/// The operator is shown it when adding the component. It grants nothing.
#[macro_export]
macro_rules! export {
    (tools: $tools:expr $(, wants: $wants:tt)? $(,)?) => {
        const _: () = {
            struct ToolmoatComponent;
            // Only the component's exports use the tools, and a native build, such as a unit test, has none.
            let _ = (ToolmoatComponent, <ToolmoatComponent as $crate::glue::Guest>::describe);

            impl $crate::glue::Guest for ToolmoatComponent {
                fn describe() -> $crate::glue::Manifest {
                    $crate::glue::describe(&$tools, &[$($crate::serde_json::json!($wants))?])
                }

                fn call(
                    name: ::std::string::String,
                    arguments: ::std::string::String,
                ) -> ::std::result::Result<$crate::glue::Output, $crate::glue::Failure> {
                    $crate::glue::call(&$tools, &name, arguments)
                }
            }

            #[cfg(target_arch = "wasm32")]
            $crate::bindings::export_component!(ToolmoatComponent with_types_in $crate::bindings);
        };
    };
}
