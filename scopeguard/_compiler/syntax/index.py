"""Every node of a tree by type, with its parent. One walk, without recursion."""

import ast
from collections import defaultdict
from typing import Any

_LEAF_FIELDS = frozenset({"ctx", "op", "ops", "id", "attr", "arg", "type_comment", "type_ignores"})


class _ChildFields(dict[type[ast.AST], tuple[str, ...]]):
    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        fields = self[kind] = tuple(field for field in kind._fields if field not in _LEAF_FIELDS)
        return fields


CHILD_FIELDS = _ChildFields({ast.Constant: ()})


class Index:
    def __init__(self, tree: ast.Module) -> None:
        by_type: defaultdict[type[ast.AST], list[Any]] = defaultdict(list)
        parents: dict[ast.AST, ast.AST] = {}
        self.by_type, self.parents, self.depth = by_type, parents, 0
        level: list[ast.AST] = [tree]
        while level:
            below = []
            for node in level:
                kind = type(node)
                by_type[kind].append(node)
                for field in CHILD_FIELDS[kind]:
                    value = getattr(node, field)
                    if type(value) is list:
                        for child in value:
                            if isinstance(child, ast.AST):
                                parents[child] = node
                                below.append(child)
                    elif isinstance(value, ast.AST):
                        parents[value] = node
                        below.append(value)
            level = below
            self.depth += 1
