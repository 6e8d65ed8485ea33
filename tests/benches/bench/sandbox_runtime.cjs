// Starts Anthropic's sandbox-runtime once, then runs each line of its input in it and prints the exit code.
//
// Usage: sandbox_runtime.cjs PACKAGE, in the workspace. A script may write there, and cannot read `.env`.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { createInterface } = require("node:readline");

async function main(path) {
  const { SandboxManager } = await import(`${path}/dist/index.js`);
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { allowWrite: [process.cwd()], denyWrite: [], denyRead: [`${process.cwd()}/.env`] },
  });
  for await (const script of createInterface({ input: process.stdin })) {
    const child = spawn(await SandboxManager.wrapWithSandbox(script), { shell: true, stdio: ["ignore", "pipe", 2] });
    child.stdout.resume();
    const [code] = await once(child, "close");
    SandboxManager.cleanupAfterCommand();
    console.log(code);
  }
  await SandboxManager.reset();
}

main(process.argv[2]);
