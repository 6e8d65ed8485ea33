/** A tool as a model sees it. */

import type { JsonObject } from "./json";

/** An element of `tools` in an OpenAI Chat Completions request. */
export interface OpenAITool {
  type: "function";
  function: { name: string; description: string; parameters: JsonObject };
}

/** An element of `tools` in an OpenAI Responses request. */
export interface OpenAIResponsesTool {
  type: "function";
  name: string;
  description: string;
  parameters: JsonObject;
  strict: boolean;
}

/** An element of `tools` in an Anthropic Messages request. */
export interface AnthropicTool {
  name: string;
  description: string;
  input_schema: JsonObject & { type: "object" };
}

/** @internal */
export interface ToolFields {
  name: string;
  title: string | null;
  description: string;
  input_schema: JsonObject;
  strict_input_schema: JsonObject | null;
  output_schema: JsonObject | null;
  read_only: boolean;
  destructive: boolean;
  idempotent: boolean;
  open_world: boolean;
  shapes: { openai: OpenAITool; responses: OpenAIResponsesTool; anthropic: AnthropicTool };
}

/** One tool that a policy exposes. `readOnly`, `destructive` and `idempotent` are its author's word. */
export class Tool {
  readonly name: string;
  readonly title: string | null;
  readonly description: string;
  readonly inputSchema: JsonObject;
  /** The form that OpenAI's strict mode takes, if there is one. The host accepts both. */
  readonly strictInputSchema: JsonObject | null;
  readonly outputSchema: JsonObject | null;
  readonly readOnly: boolean;
  readonly destructive: boolean;
  readonly idempotent: boolean;
  /** The policy lets it reach the network. */
  readonly openWorld: boolean;
  readonly #shapes: ToolFields["shapes"];

  /** @internal */
  constructor(fields: ToolFields) {
    this.name = fields.name;
    this.title = fields.title;
    this.description = fields.description;
    this.inputSchema = fields.input_schema;
    this.strictInputSchema = fields.strict_input_schema;
    this.outputSchema = fields.output_schema;
    this.readOnly = fields.read_only;
    this.destructive = fields.destructive;
    this.idempotent = fields.idempotent;
    this.openWorld = fields.open_world;
    this.#shapes = fields.shapes;
  }

  /** For OpenAI Chat Completions. */
  toOpenAI(): OpenAITool {
    return structuredClone(this.#shapes.openai);
  }

  /** For the OpenAI Responses API, in strict mode if the schema allows it. */
  toOpenAIResponses(): OpenAIResponsesTool {
    return structuredClone(this.#shapes.responses);
  }

  /** For the Anthropic Messages API. */
  toAnthropic(): AnthropicTool {
    return structuredClone(this.#shapes.anthropic);
  }
}
