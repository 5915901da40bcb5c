"""Tells the compiler what earlier cells have defined, as the imports that a module would have."""

import ast
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType

from scopeguard._compiler.semantic.module import Module

_OURS = ("scopeguard", "scopeguard.soa", "scopeguard.trail")
_KNOWN_BY_FUNCTION = (*_OURS, "numpy", "math")  # the modules whose functions the rewrites look for


def declarations(module: Module, namespace: Mapping[str, object]) -> list[str]:
    """A statement or two for each global of the cell that already has a value. They are never run.

    No attribute of a user's object is read, since that could run code.
    """
    names = {
        node.id
        for node in module.nodes(ast.Name)
        if node.id in namespace and module.scope_of(node).owner(node.id).parent is None
    }
    homes = _homes()
    known = {name: list(_declare(name, namespace[name], homes)) for name in sorted(names)}
    others = [name for name in known if not known[name] or len(known[name]) > 1]
    opaque = [f"from earlier_cells import {', '.join(others)}"] if others else []
    return list(dict.fromkeys([*opaque, *(each for lines in known.values() for each in lines)]))


def _homes() -> dict[int, tuple[str, str]]:
    """The module and public name of each known function and class, by its id."""
    return {
        id(value): (module, name)
        for module in reversed(_KNOWN_BY_FUNCTION)
        if module in sys.modules
        for name, value in list(vars(sys.modules[module]).items())
        if callable(value) and not name.startswith("_")
        if module not in _OURS or name in sys.modules[module].__all__
    }


def _declare(name: str, value: object, homes: dict[int, tuple[str, str]]) -> Iterator[str]:
    if type(value) is ModuleType:
        dotted = str(vars(value).get("__name__"))
        if all(map(str.isidentifier, dotted.split("."))):
            yield f"import {_aliased(dotted, name)}"
    elif id(value) in homes:
        module, original = homes[id(value)]
        yield f"from {module} import {_aliased(original, name)}"
    else:
        kinds = (homes[id(kind)] for kind in type(value).__mro__ if id(kind) in homes)
        if ours := next((kind for kind in kinds if kind[0] in _OURS), None):
            yield f"from {ours[0]} import {ours[1]} as _{ours[1]}"
            yield f"{name}: _{ours[1]}"


def _aliased(original: str, name: str) -> str:
    return original if original == name else f"{original} as {name}"
