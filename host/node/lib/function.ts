/** The embedder's own functions as tools. */

import type { Awaitable } from "./conversation";
import type { JsonObject } from "./json";
import { checkOptions, isPlain } from "./options";

/** The call that a function serves. None of this comes from the model. */
export interface FunctionContext {
  tenant: string | null;
  conversation: string;
  callId: string;
  /** Aborts when the call ends: at a timeout, a cancellation or the function's own return. */
  signal: AbortSignal;
  /** The value of one of the conversation's variables. */
  var(name: string): string | null;
  /** Tells the caller how far the function has come. */
  progress(done: number, total?: number, message?: string): void;
}

/** A schema of a library that follows Standard Schema and Standard JSON Schema, such as Zod. */
export interface StandardSchema<Value> {
  readonly "~standard": {
    readonly validate: (
      value: unknown,
    ) => Awaitable<{ value: Value; issues?: undefined } | { issues: readonly { message: string }[] }>;
    readonly jsonSchema: Record<"input" | "output", (options: { target: "draft-2020-12" }) => JsonObject>;
  };
}

/**
 * A function as a tool. Its own code is trusted, and is not confined.
 *
 * `readOnly`, `destructive` and `idempotent` are hints to the model's client. Only the policy's `calls` count for the
 * flow rules.
 */
export interface ToolFunction<Input = JsonObject> {
  name: string;
  description: string;
  inputSchema: StandardSchema<Input> | JsonObject;
  outputSchema?: StandardSchema<unknown> | JsonObject;
  title?: string;
  readOnly?: boolean;
  destructive?: boolean;
  idempotent?: boolean;
  /** A string reaches the model as text, and an object as a structured result. What it throws is the call's error. */
  run(input: Input, context: FunctionContext): unknown;
}

/** Returns `definition`, with the type of its arguments inferred from its schema. */
export function defineFunction<Input = JsonObject>(definition: ToolFunction<Input>): ToolFunction<Input> {
  return definition;
}

/** @internal */
export function definitionFields(definition: ToolFunction<unknown>): JsonObject {
  const { name, description, inputSchema, outputSchema, title, readOnly, destructive, idempotent } = definition;
  if (
    typeof name !== "string" ||
    typeof description !== "string" ||
    !inputSchema ||
    typeof definition.run !== "function"
  ) {
    throw new TypeError("each of `functions` needs a `name`, a `description`, an `inputSchema` and a `run` function");
  }
  // An instance of a class may have fields of its own.
  if (isPlain(definition)) {
    const hints = ["title", "readOnly", "destructive", "idempotent"];
    checkOptions(definition, ["name", "description", "inputSchema", "outputSchema", "run", ...hints]);
  }
  const schemas = {
    input_schema: jsonSchema(inputSchema, "input"),
    output_schema: outputSchema && jsonSchema(outputSchema, "output"),
  };
  return { name, description, ...schemas, title, read_only: readOnly, destructive, idempotent };
}

/** @internal */
export async function runFunction(
  definition: ToolFunction<unknown>,
  input: unknown,
  context: FunctionContext,
): Promise<unknown> {
  if (!isStandard(definition.inputSchema)) return definition.run(input, context);
  // The host has checked the JSON Schema. This adds the library's defaults and refinements.
  const checked = await definition.inputSchema["~standard"].validate(input);
  if (checked.issues) throw new TypeError(checked.issues.map((issue) => issue.message).join("; "));
  return definition.run(checked.value, context);
}

function isStandard(schema: StandardSchema<unknown> | JsonObject): schema is StandardSchema<unknown> {
  return "~standard" in schema;
}

function jsonSchema(schema: StandardSchema<unknown> | JsonObject, side: "input" | "output"): JsonObject {
  if (!isStandard(schema)) return schema;
  const convert = schema["~standard"].jsonSchema?.[side];
  if (!convert) throw new TypeError("this schema's library cannot give a JSON Schema; upgrade it, or pass one instead");
  return convert({ target: "draft-2020-12" });
}
