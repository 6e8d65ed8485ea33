// Write a toolmoat tool as a typed JavaScript function.
//
// Every call runs in a new instance, so nothing kept in memory survives it. `fetch` works, inside the tool's grant.
// The engine has no file API and none of Node's modules, so files go through `workspace`.

export * as commands from "./commands.js";
export * as context from "./context.js";
export { Image, ToolError } from "./results.js";
export * as state from "./state.js";
export { exportTools, tool } from "./tool.js";
export * as workspace from "./workspace.js";
