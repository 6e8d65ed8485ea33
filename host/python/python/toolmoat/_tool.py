"""A tool as a model sees it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One tool that a policy exposes. `read_only`, `destructive` and `idempotent` are its author's word.

    `strict_input_schema` is the form that OpenAI's strict mode takes, if there is one. The host accepts both.
    """

    name: str
    title: str | None
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool
    strict_input_schema: dict[str, Any] | None = None

    def to_openai(self) -> dict[str, Any]:
        """An element of `tools` in an OpenAI Chat Completions request."""
        function = {"name": self.name, "description": self.description, "parameters": self.input_schema}
        return {"type": "function", "function": function}

    def to_openai_responses(self) -> dict[str, Any]:
        """An element of `tools` in an OpenAI Responses request, in strict mode if the schema allows it."""
        return {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": self.strict_input_schema or self.input_schema,
            "strict": self.strict_input_schema is not None,
        }

    def to_anthropic(self) -> dict[str, Any]:
        """An element of `tools` in an Anthropic Messages request."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}
