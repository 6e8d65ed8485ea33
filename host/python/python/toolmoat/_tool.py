"""A tool as a model sees it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One tool that a policy exposes. `read_only`, `destructive` and `idempotent` are its author's word."""

    name: str
    title: str | None
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool

    def to_openai(self) -> dict[str, Any]:
        """An element of `tools` in an OpenAI Chat Completions request."""
        function = {"name": self.name, "description": self.description, "parameters": self.input_schema}
        return {"type": "function", "function": function}

    def to_anthropic(self) -> dict[str, Any]:
        """An element of `tools` in an Anthropic Messages request."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}
