#!/usr/bin/env node
/** The `toolmoat` command line. */

import { addon } from "./native";

// Removing the last listener gives a signal its default action back. Node's own handlers would end the process before
// a call had written its record, or open a debugger's port.
for (const signal of ["SIGINT", "SIGTERM", "SIGUSR1"] as const) {
  const ignore = () => {};
  process.on(signal, ignore).off(signal, ignore);
}

process.exit(addon.runCommandLine(["toolmoat", ...process.argv.slice(2)]));
