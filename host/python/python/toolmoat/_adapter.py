"""What the adapters for agent frameworks share."""

import json
from collections.abc import Mapping
from typing import TypeVar

from ._base import BaseHost
from ._conversation import ApprovalRequest
from ._outcome import Outcome

Kind = TypeVar("Kind", bound=BaseHost)


def convert(host: BaseHost, kind: type[Kind]) -> Kind:
    """The same host, tenant or conversation as a `Host` or an `AsyncHost`."""
    other = object.__new__(kind)
    other.__dict__.update(host.__dict__)
    return other


def waiting_request(host: BaseHost, outcome: Outcome) -> ApprovalRequest | None:
    """The stored request for approval that the call ended on, if it did."""
    reasons = [denial.reason for denial in outcome.denials if denial.kind == "approval_pending"]
    if outcome.ok or not reasons:
        return None
    # Only the end is the host's alone. What comes before quotes the model, which knows the ids of other requests.
    ending = "`toolmoat approve {}`, and then repeat this call unchanged"
    return next((request for request in host.approvals() if reasons[-1].endswith(ending.format(request.id))), None)


def question(request: ApprovalRequest) -> dict[str, str]:
    """A request as plain data, which a framework can store with a paused run."""
    return {"approval_id": request.id, "question": str(request)}


def json_text(arguments: Mapping[str, object]) -> str:
    """A framework may have parsed `NaN` from the model. In a mapping that raises; as text it ends in an outcome."""
    return json.dumps(arguments)
