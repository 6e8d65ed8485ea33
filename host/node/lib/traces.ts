/** The end of the export of spans. */

import { addon, task } from "./native";

/** Sends the spans that are still queued, and waits for at most five seconds. An ordinary exit does this too. */
export async function flushTraces(): Promise<void> {
  await task(addon.flushTraces);
}

/** @internal */
export function flushTracesAtExit(): void {
  process.off("exit", addon.flushTracesNow).on("exit", addon.flushTracesNow);
}
