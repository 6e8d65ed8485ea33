// The host's interfaces, which the SDK imports as `#host`. Under Node, `native.js` takes this file's place.

export * as commands from "toolmoat:tool/commands@0.1.0";
export * as context from "toolmoat:tool/context@0.1.0";
export * as workspace from "toolmoat:tool/workspace@0.1.0";
export * as atomics from "wasi:keyvalue/atomics@0.2.0-draft2";
export * as store from "wasi:keyvalue/store@0.2.0-draft2";
