//! What a new project holds in each language, and the commands that test it.

/// A file's path in the project, and its text.
type File = (&'static str, &'static str);

/// Files that go from a directory of `templates` to one of the project. The links there lead to the SDKs and the WIT.
macro_rules! copied {
    ($from:literal => $to:literal: $($name:literal),+) => {
        &[$((concat!($to, $name), include_str!(concat!("../../templates/", $from, $name)))),+]
    };
}

macro_rules! wit {
    ($to:literal) => {
        copied!("wit/" => $to: "commands.wit", "context.wit", "tools.wit", "workspace.wit", "world.wit")
    };
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    /// Builds with cargo
    Rust,
    /// Builds with componentize-py
    Python,
    /// Builds with jco
    #[value(alias = "js")]
    Javascript,
}

/// A kind of project. `{{name}}` and its like are filled in everywhere but in `copies`.
pub struct Template {
    /// The file that the author edits.
    pub source: &'static str,
    /// Commands to run once, for what `toolmoat build` does not install.
    pub setup: &'static [&'static str],
    pub test: &'static str,
    /// The README's example of the test kit.
    pub kit: &'static str,
    pub manifests: &'static [File],
    pub copies: &'static [&'static [File]],
}

pub const README: File = ("README.md", include_str!("../../templates/README.md.in"));

const RUST: Template = Template {
    source: "src/lib.rs",
    setup: &["rustup target add wasm32-wasip2"],
    test: "cargo test",
    kit: include_str!("../../templates/rust/kit.md.in"),
    manifests: &[
        (".gitignore", "/target/\n/{{name}}.wasm\n"),
        ("Cargo.toml", include_str!("../../templates/rust/Cargo.toml.in")),
        ("toolmoat-sdk/Cargo.toml", include_str!("../../templates/rust/sdk.toml.in")),
    ],
    copies: &[
        copied!("rust/" => "src/": "lib.rs", "tests.rs"),
        copied!("rust/sdk/" => "toolmoat-sdk/src/": "commands.rs", "context.rs", "error.rs", "http.rs",
            "http/cookies.rs", "http/wire.rs", "lib.rs", "output.rs", "schema.rs", "state.rs", "tool.rs",
            "workspace.rs"),
        wit!("toolmoat-sdk/wit/"),
        copied!("wit/" => "toolmoat-sdk/wit/": "deps/keyvalue.wit"),
    ],
};

const PYTHON: Template = Template {
    source: "app.py",
    setup: &[],
    test: ".venv/bin/python -m unittest",
    kit: include_str!("../../templates/python/kit.md.in"),
    manifests: &[
        (".gitignore", "/.venv/\n/{{name}}.wasm\n__pycache__/\n"),
        ("requirements.txt", include_str!("../../templates/python/requirements.txt.in")),
    ],
    copies: &[
        copied!("python/" => "": "app.py", "test_app.py"),
        copied!("python/sdk/toolmoat_sdk/" => "toolmoat_sdk/": "__init__.py", "_http.py", "_httpx.py", "_native.py",
            "_preload.py", "_results.py", "_schema.py", "_tool.py", "_words.py", "commands.py", "context.py",
            "state.py", "workspace.py"),
        copied!("python/sdk/wit/" => "wit/": "world.wit", "deps/clocks.wit", "deps/http.wit", "deps/io.wit"),
        wit!("wit/deps/toolmoat/"),
        copied!("wit/" => "wit/": "deps/keyvalue.wit"),
    ],
};

const JAVASCRIPT: Template = Template {
    source: "app.js",
    setup: &[],
    test: "npm test",
    kit: include_str!("../../templates/javascript/kit.md.in"),
    manifests: &[
        (".gitignore", "/node_modules/\n/types/\n/{{name}}.wasm\n"),
        ("package.json", include_str!("../../templates/javascript/package.json.in")),
        ("tsconfig.json", include_str!("../../templates/javascript/tsconfig.json.in")),
    ],
    copies: &[
        copied!("javascript/" => "": "app.js", "app.test.js"),
        copied!("javascript/sdk/" => "toolmoat-sdk/": "commands.js", "context.js", "host.js", "index.js", "native.js",
            "package.json", "results.js", "state.js", "tool.js", "workspace.js"),
        wit!("wit/deps/toolmoat/"),
        copied!("wit/" => "wit/": "deps/keyvalue.wit"),
        copied!("javascript/" => "wit/": "world.wit"),
    ],
};

impl Language {
    pub fn template(self) -> &'static Template {
        match self {
            Self::Rust => &RUST,
            Self::Python => &PYTHON,
            Self::Javascript => &JAVASCRIPT,
        }
    }
}
