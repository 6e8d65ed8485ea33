// Drives a server with the official TypeScript client, and prints what it saw as JSON.
//
// Usage: client.cjs legacy|auto CALLS (URL | PROGRAM ARGUMENT...), with the client's package on NODE_PATH.
// CALLS is a JSON list of [tool, arguments]. After them, a long `wait` is abandoned once it has begun.

const assert = require("node:assert");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(mode, calls, target, ...args) {
  const client = new Client({ name: "toolmoat-tests", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(
    args.length > 0
      ? new StdioClientTransport({ command: target, args, env: process.env })
      : new StreamableHTTPClientTransport(new URL(target)),
  );
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const results = [];
  for (const [name, given] of JSON.parse(calls)) {
    const progress = [];
    const onprogress = (report) => progress.push(report.progress);
    results.push({ ...(await client.callTool({ name, arguments: given }, { onprogress })), progress });
  }

  const abandon = new AbortController();
  const options = { signal: abandon.signal, onprogress: () => abandon.abort() };
  await assert.rejects(client.callTool({ name: "wait", arguments: { ms: 600000 } }, options));
  await client.callTool({ name: "wait", arguments: { ms: 0 } });

  console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), tools, results }));
  await client.close();
}

main(...process.argv.slice(2));
