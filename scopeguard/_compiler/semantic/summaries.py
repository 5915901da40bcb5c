"""The one way to summarise a function: ask a question of its body, once, when it is needed.

A question is a function of a `Namespace` and some hashable arguments. It may ask others, or itself
of other code, and `summary` ends any such chain.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from scopeguard._compiler.semantic.namespaces import Namespace

Answer = TypeVar("Answer")
Details = ParamSpec("Details")
Question = Callable[Concatenate[Namespace, Details], Answer]

_DEEPEST = 32
# Recursion that wraps its argument asks a new question at each level, and those multiply.
_DEEPEST_IN_ONE_BODY = 4
_MOST_FOLLOW_UPS = 2000


def summary(unknown: Any) -> Callable[[Question[Details, Answer]], Question[Details, Answer]]:
    """Remembers a question's answers. It gives `unknown` inside its own cycle, or past a limit."""

    def decorate(question: Any) -> Any:
        @wraps(question)
        def ask(namespace: Namespace, *details: Any) -> Any:
            memory = namespace.module.project.memory
            key, asking = (question, namespace, *details), memory.asking
            if key in memory.answers:
                return memory.answers[key]
            if key in asking:
                if key == asking[0]:
                    memory.provisional += asking[1:]
                return unknown
            memory.follow_ups = memory.follow_ups + 1 if asking else 0
            repeats = sum(each[:2] == key[:2] for each in asking)
            if len(asking) == _DEEPEST or repeats == _DEEPEST_IN_ONE_BODY:
                return unknown
            if memory.follow_ups > _MOST_FOLLOW_UPS:
                return unknown
            asking.append(key)
            try:
                answer = question(namespace, *details)
            except RecursionError:
                answer = unknown
            finally:
                asking.pop()
            memory.answers[key] = answer
            while memory.provisional and not asking:
                memory.answers.pop(memory.provisional.pop(), None)
            return answer

        return ask

    return decorate
