//! The toolmoat command line and MCP server.
