"""Raw access to containers, which no subclass can override or observe.

`watches.pxd` gives the functions' names to C macros, and the compiled modules call those.
Cython lets only a star import bind such a name, so that is how this module is imported.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import OrderedDict, deque
    from typing import Any
else:
    from _collections import OrderedDict, deque

__all__ = ["OrderedDict", "deque", "dict_size", "is_subtype", "list_item_id", "list_size"]


def is_subtype(kind: type, base: type) -> bool:
    return issubclass(kind, base)


def list_size(items: "Any") -> int:
    return list.__len__(items)


def list_item_id(items: "Any", index: int) -> int:
    """The identity of an item, or 0 outside the list."""
    try:
        return id(list.__getitem__(items, index)) if index >= 0 else 0
    except IndexError:
        return 0


def dict_size(mapping: "Any") -> int:
    return dict.__len__(mapping)
