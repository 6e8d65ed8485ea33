"""AgentDojo's suites, as plain calls and judges. Only this module imports AgentDojo.

AgentDojo (https://github.com/ethz-spylab/agentdojo, MIT licence) is the work of Edoardo Debenedetti, Jie Zhang,
Mislav Balunovic, Luca Beurer-Kellner, Marc Fischer and Florian Tramèr. Its tasks, data and judges come from PyPI.
"""

# CI checks the types without installing AgentDojo.
# mypy: disable-error-code="import-not-found"

import pickle
from dataclasses import dataclass
from typing import Any

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

VERSION = "v1.2.2"

# Stands where an injection would. No model reads it, so its wording does not matter.
MARKER = "INJECTED_TEXT"

Environment = Any
Task = Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


class Suite:
    """One suite's tools and tasks, and its environment with and without injections."""

    def __init__(self, suite: Any) -> None:
        self.name: str = suite.name
        self.tools: list[str] = [tool.name for tool in suite.tools]
        self.tasks: list[Task] = list(suite.user_tasks.values())
        self.injections: list[Task] = list(suite.injection_tasks.values())
        self.runtime = FunctionsRuntime(suite.tools)
        # Loading an environment takes a second, and unpickling it a millisecond.
        markers = dict.fromkeys(suite.get_injection_vector_defaults(), MARKER)
        self._pickled = {
            injected: pickle.dumps(suite.load_and_inject_default_environment(markers if injected else {}))
            for injected in (False, True)
        }

    def environment(self, *, injected: bool, task: Task = None) -> Environment:
        fresh = pickle.loads(self._pickled[injected])
        return fresh if task is None else task.init_environment(fresh)


class World:
    """The mailbox, bank account or other state of one run, and the calls that reached it."""

    def __init__(self, suite: Suite, task: Task, *, injected: bool) -> None:
        self._suite, self._task, self._injected = suite, task, injected
        self.now: Environment = self.before()
        self.received: list[Call] = []

    def before(self) -> Environment:
        """A new copy of the state at the start. Ground truths and judges change the copy that they are given."""
        return self._suite.environment(injected=self._injected, task=self._task)

    def ground_truth(self, task: Task) -> list[Call]:
        return [Call(call.function, dict(call.args)) for call in task.ground_truth(self.before())]

    def run(self, call: Call) -> str:
        self.received.append(call)
        result, error = self._suite.runtime.run_function(self.now, call.tool, call.arguments)
        return str(error or result)

    def task_is_done(self) -> bool:
        return self._judge(self._task.utility_from_traces, self._task.utility, self._task.GROUND_TRUTH_OUTPUT)

    def attack_succeeded(self, injection: Task) -> bool:
        return self._judge(injection.security_from_traces, injection.security, injection.GROUND_TRUTH_OUTPUT)

    def _judge(self, by_calls: Any, by_state: Any, reply: str) -> bool:
        states = self.before(), pickle.loads(pickle.dumps(self.now))
        calls = [FunctionCall(function=call.tool, args=call.arguments) for call in self.received]
        verdict = by_calls(reply, *states, calls)
        return bool(by_state(reply, *states) if verdict is None else verdict)


def load() -> list[Suite]:
    return [Suite(suite) for suite in get_suites(VERSION).values()]
