"""Pickling and copying, which carry a container's contents and attributes but not its locks."""

from __future__ import annotations

from scopeguard._runtime.containers.iterators import LockedIterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def attributes(container: object) -> Any:
    """The default `__getstate__`, less the locks."""
    state: Any = object.__getstate__(container)
    if not isinstance(state, tuple):
        return state
    in_dict, in_slots = state
    in_slots.pop("_locks", None)
    return (in_dict, in_slots) if in_slots else in_dict


def reduce(container: object, protocol: int) -> Any:
    """The default `__reduce_ex__`, in a form that holds no lock and suits every protocol."""
    recipe = object.__reduce_ex__(container, max(protocol, 2))
    if isinstance(recipe, str):
        return recipe
    return tuple(iter(list(part)) if isinstance(part, LockedIterator) else part for part in recipe)


def empty_twin(container: Any, base: Any) -> Any:
    """An empty instance of the same class as `container`, with the same attributes.

    `copy.copy` would fill it one element at a time, and be refused after a locked one.
    """
    twin = base.__new__(type(container))
    state = container.__getstate__()
    if state is None:
        return twin
    if hasattr(twin, "__setstate__"):
        twin.__setstate__(state)
        return twin
    in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
    if in_dict:
        vars(twin).update(in_dict)
    for name, value in in_slots.items():
        setattr(twin, name, value)
    return twin
