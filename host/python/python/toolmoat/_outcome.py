"""What a call ends in. Every text here has been redacted."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from ._errors import CallError, Denied, LimitExceeded


@dataclass(frozen=True, kw_only=True)
class Denial:
    """Something that the host refused.

    `kind`, such as `hidden`, is for code to match on. `fix` is the line for `[tools.<grant>]` that would allow it.
    """

    capability: str
    target: str
    reason: str
    grant: str
    fix: str | None
    kind: str = ""


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a call has come."""

    done: float
    total: float | None
    message: str | None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of one call.

    `status` is `ok`, `error`, `denied` or `limit`. `content` holds Model Context Protocol blocks. `log` and `hints`
    are for the operator, not the model. `failure`, such as `cancelled`, says why a call did not succeed, and `limit`,
    such as `timeout`, which limit it reached.
    """

    status: str
    content: list[dict[str, Any]]
    structured: dict[str, Any] | None
    denials: list[Denial]
    redactions: int
    truncated: bool
    call_id: str
    failure: str | None = None
    limit: str | None = None
    log: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def text(self) -> str:
        """The text blocks of the content, each starting on a line of its own."""
        texts: list[str] = [block["text"] for block in self.content if block["type"] == "text"]
        return "".join([text if text.endswith("\n") else text + "\n" for text in texts[:-1] if text] + texts[-1:])

    def raise_for_status(self) -> Outcome:
        """Returns this if the call succeeded, and raises `Denied`, `LimitExceeded` or `CallError` if not."""
        if not self.ok:
            raise {"denied": Denied, "limit": LimitExceeded}.get(self.status, CallError)(self)
        return self

    def to_openai(self, tool_call_id: str) -> dict[str, Any]:
        """A message for OpenAI Chat Completions, which takes no images from a tool."""
        left_out = ["[an image was left out]"] * len(images(self))
        return {"role": "tool", "tool_call_id": tool_call_id, "content": "\n".join([self.text, *left_out])}

    def to_openai_responses(self, call_id: str) -> dict[str, Any]:
        """An element of `input` in an OpenAI Responses request."""
        shown = [{"type": "input_image", "image_url": data_url(image)} for image in images(self)]
        output = [{"type": "input_text", "text": self.text}, *shown] if shown else self.text
        return {"type": "function_call_output", "call_id": call_id, "output": output}

    def to_anthropic(self, tool_use_id: str) -> dict[str, Any]:
        """A block of a user message in an Anthropic Messages request."""
        # That API refuses an empty text block.
        content: list[dict[str, Any]] = [{"type": "text", "text": self.text}] if self.text.strip() else []
        for image in images(self):
            source = {"type": "base64", "media_type": image["mimeType"], "data": image["data"]}
            content.append({"type": "image", "source": source})
        return {"type": "tool_result", "tool_use_id": tool_use_id, "content": content, "is_error": not self.ok}


def images(outcome: Outcome) -> list[dict[str, Any]]:
    return [block for block in outcome.content if block["type"] == "image"]


def data_url(image: dict[str, Any]) -> str:
    return f"data:{image['mimeType']};base64,{image['data']}"


def parse(text: str) -> Outcome:
    fields = json.loads(text)
    return Outcome(**{**fields, "denials": [Denial(**denial) for denial in fields["denials"]]})
