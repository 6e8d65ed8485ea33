// The tools of this component. Each is one typed, documented function.

import * as z from "zod";
import { exportTools, tool, workspace } from "./toolmoat-sdk/index.js";

export const countWords = tool(
  {
    name: "count_words",
    description: "Counts the lines and words in a text file.",
    input: z.object({ path: z.string().describe("The file, relative to the workspace root.") }),
    output: z.object({ lines: z.int(), words: z.int() }),
    readOnly: true,
    needs: ["read"],
  },
  ({ path }) => {
    const text = workspace.readText(path);
    return { lines: text.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0, words: text.match(/\S+/g)?.length ?? 0 };
  },
);

// `wants` is shown to whoever adds the component. It grants nothing.
export const tools = exportTools({ wants: { read: ["."] } });
