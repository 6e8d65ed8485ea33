//! Runs the tools of AI agents as WASI components that hold only the capabilities a policy grants.
