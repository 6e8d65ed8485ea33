# Short names for the project's scripts, each of which also runs without `just`.

# Replay an injected support ticket against the real host
demo:
    cargo run --locked --bin toolmoat -- demo

# Install what the tests need, and run them
test:
    tests/run

# Run everything that a change must pass
ci:
    .ci/run

# Rebuild the built-in tools from their source
guests *names:
    guest-tools/build {{names}}
    TOOLMOAT_BLESS=1 cargo test --locked --workspace --exclude toolmoat-python --test api builtin::

# Measure toolmoat beside its peers: the benchmarks named, or all of them
bench *names:
    tests/bench {{names}}

# Replay the tasks and attacks of AgentDojo through the real host
dojo *arguments:
    tests/dojo/run {{arguments}}

# Run the official MCP conformance suite, which needs Node 22 or later
conformance:
    cargo build --locked --bin toolmoat
    tests/mcp/conformance target/debug/toolmoat

# Kill one of two replicas behind nginx, which must be on PATH
replicas:
    cargo build --locked --bin toolmoat
    tests/mcp/replicas target/debug/toolmoat

# Do a coding agent's day on seven projects from the package registries, under `init --for coding`
projects *kinds:
    cargo build --locked --bin toolmoat
    tests/projects/run target/debug/toolmoat target/projects {{kinds}}

# Run thirty million hostile operations against the host, and ten minutes of each cargo-fuzz target
fuzz *part:
    fuzz/run {{part}}

# Make the release archive in dist/
dist:
    packaging/dist

# Install from git, the crates, the wheel, the npm package and the archive, and use each
check-install *ways:
    packaging/check {{ways}}

# Check the dependencies' licences and sources, which needs cargo-deny
deny:
    cargo deny check licenses sources
    cargo deny --manifest-path guest-tools/Cargo.toml check --config deny.toml licenses sources

# Draw the README's picture from a real run
picture:
    CLICOLOR_FORCE=1 cargo run --locked --bin toolmoat -- demo | python3 packaging/demo_picture.py > docs/demo.svg
