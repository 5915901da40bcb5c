"""What a value is, and what the library says of a call, whatever the flow.

Constructors, factories, annotations, `with` and fields all count as evidence. None is left out,
since no code gets far with it.
"""

import ast
from collections.abc import Iterable, Iterator

from scopeguard._compiler.library import Kind, Role, Row
from scopeguard._compiler.semantic.bindings import Binding
from scopeguard._compiler.semantic.namespaces import Given, Namespace
from scopeguard._compiler.semantic.summaries import summary
from scopeguard._compiler.syntax.expressions import index_parts, unsubscripted
from scopeguard._compiler.syntax.statements import WITHS, is_none

# A class of the project, a kind from the library, or else the dotted name of the class or function
# that made the value. None stands for anything.
Type = Namespace | Kind | str | None
Types = frozenset[Type]
UNKNOWN: Types = frozenset({None})

_MOST_BINDINGS = 32
_DISPLAYS = {
    **dict.fromkeys((ast.List, ast.ListComp), "builtins.list"),
    **dict.fromkeys((ast.Set, ast.SetComp), "builtins.set"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "builtins.dict"),
    ast.Tuple: "builtins.tuple",
    ast.JoinedStr: "builtins.str",
}
PASS_THROUGH = ("scopeguard.scoped", "scopeguard.own", "scopeguard.move", "scopeguard.locked")


def types_of(namespace: Namespace, expression: ast.expr) -> Types:
    """One type for each thing that the expression may be."""
    match expression:
        case ast.Name(name):
            return _of_variable(namespace.owner(name), name)
        case ast.Call():
            return _of_call(namespace, expression)
        case ast.Attribute(value, name):
            holder = type_of(namespace, value)
            if isinstance(holder, Kind):
                return _named_kind(namespace, holder.attributes.get(name))
            return types_of_field(holder, name) if isinstance(holder, Namespace) else UNKNOWN
        case ast.Await(value) | ast.NamedExpr(value=value):
            return types_of(namespace, value)
        case ast.IfExp(_, first, second) | ast.BoolOp(ast.Or(), [first, second]):
            return types_of(namespace, first) | types_of(namespace, second)
        case ast.BinOp(left, ast.Div()) if kind := kind_of(namespace, left):
            return frozenset({kind}) if kind.name == "pathlib.Path" else UNKNOWN
        case ast.Constant(value):
            return frozenset(() if value is None else {f"builtins.{type(value).__name__}"})
    return frozenset({_DISPLAYS.get(type(expression))})


def type_of(namespace: Namespace, expression: ast.expr) -> Type:
    """The one type on which all the evidence agrees."""
    return agreed(types_of(namespace, expression))


def agreed(types: Types) -> Type:
    return next(iter(types)) if len(types) == 1 else None


def kind_of(namespace: Namespace, expression: ast.expr) -> Kind | None:
    found = type_of(namespace, expression)
    return found if isinstance(found, Kind) else None


def class_of(namespace: Namespace, expression: ast.expr) -> Namespace | None:
    found = type_of(namespace, expression)
    return found if isinstance(found, Namespace) else None


# Calls


def callee_of(namespace: Namespace, callee: ast.expr) -> Namespace | None:
    """The project's function, class or method that a call runs."""
    found = namespace.definition(callee)
    if found or not isinstance(callee, ast.Attribute):
        return found
    if is_super(namespace, callee.value):
        return namespace.outer.method(callee.attr, skip=1) if namespace.self_name else None
    cls = class_of(namespace, callee.value)
    return cls and cls.method(callee.attr)


def is_super(namespace: Namespace, node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and namespace.dotted(node.func) == "builtins.super"


def is_closing(namespace: Namespace, node: ast.expr) -> bool:
    """Whether this is `closing(x)`."""
    is_call = isinstance(node, ast.Call) and bool(node.args)
    return is_call and namespace.library.has(namespace.dotted(vars(node)["func"]), "closing")


def rows_of(namespace: Namespace, call: ast.Call) -> list[Row]:
    """The library's rows that hold for a call, the most exact first."""
    rows = rows_for(namespace, call.func)
    return [row for row in rows if not (row.when or row.unless) or _holds(row, call)]


def has_role(namespace: Namespace, call: ast.Call, role: Role) -> bool:
    return any(role in row.roles for row in rows_of(namespace, call))


def rows_for(namespace: Namespace, callee: ast.expr) -> list[Row]:
    """The rows about a function or method, whatever its arguments."""
    library = namespace.library
    if isinstance(callee, ast.Call):
        return list(library.rows(f"{namespace.dotted(callee.func)}()"))
    if name := namespace.dotted(callee):
        names = [name, f"{name.rpartition('.')[0]}.*"]
    elif isinstance(callee, ast.Attribute):
        names = [f"{each}.{callee.attr}" for each in _classes(namespace, callee)]
    else:  # as for `opener = gzip.open if packed else open`
        choices = [
            home.dotted(each)
            for value, home in namespace.sources(callee)
            for each in sides_of(value)
        ]
        names = list(filter(None, choices)) if all(choices) else []
    rows = [row for each in names for row in library.rows(each)]
    usual = library.rows(f".{callee.attr}") if isinstance(callee, ast.Attribute) else ()
    # A project's own `assertRaises` means what everyone's does.
    is_assertion = any("expects_failure" in row.roles for row in usual)
    if usual and (rows or is_assertion or not callee_of(namespace, callee)):
        rows += (row for row in usual if not (name and row.objects_only))
    return rows


def sides_of(value: ast.expr) -> list[ast.expr]:
    return [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]


def _classes(namespace: Namespace, method: ast.Attribute) -> list[str]:
    """The names under which the library may list the methods of the receiver."""
    receiver = type_of(namespace, method.value)
    types = [receiver]
    if isinstance(receiver, Namespace):
        bases = () if receiver.method(method.attr) else receiver.library_bases
        types = [_made_by(namespace, base) for base in bases]
    lineage = namespace.library.lineage
    return [
        name
        for each in types
        for name in (lineage(each) if isinstance(each, Kind) else [each])
        if isinstance(name, str)
    ]


def _holds(row: Row, call: ast.Call) -> bool:
    def may_have(slot: str, truth: bool) -> bool:
        value = argument(call, int(slot) if slot.isdecimal() else None, slot)
        if value is None:  # it may be among `**options`, though we presume no more than `false`
            return not truth and any(each.arg is None for each in call.keywords)
        return not isinstance(value, ast.Constant) or bool(value.value) == truth

    is_ruled_out = any(may_have(*each) for each in row.unless.items())
    return not is_ruled_out and all(may_have(*each) for each in row.when.items())


def argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


@summary(UNKNOWN)
def _of_call(namespace: Namespace, call: ast.Call) -> Types:
    name, rows = namespace.dotted(call.func), rows_of(namespace, call)
    if call.args and (name in PASS_THROUGH or any("closing" in row.roles for row in rows)):
        return types_of(namespace, call.args[0])
    if opened := next((row.opens for row in rows if row.opens), None):
        return _named_kind(namespace, opened)
    if target := callee_of(namespace, call.func):
        return frozenset({target}) if target.is_class else _of_result(target)
    if name is None and isinstance(call.func, ast.Attribute):
        receiver = kind_of(namespace, call.func.value)
        return _named_kind(namespace, receiver.gives.get(call.func.attr) if receiver else None)
    return frozenset({name})


@summary(UNKNOWN)
def _of_result(function: Namespace) -> Types:
    if function.is_opaque or function.yields:
        return UNKNOWN
    found = _union(types_of(function, each) for each in function.returned)
    annotation = getattr(function.node, "returns", None)
    if annotation and (None in found or not found):
        return annotated(function.outer, annotation)
    return found or UNKNOWN


def _named_kind(namespace: Namespace, name: str | None) -> Types:
    is_one = name and name != "data" and not name.startswith("[")
    return frozenset({namespace.library.kind(name)}) if name and is_one else UNKNOWN


def _made_by(namespace: Namespace, name: str) -> Type:
    rows = namespace.library.rows(name)
    opened = next((row.opens for row in rows if row.opens and not row.when), "data")
    return name if opened == "data" else namespace.library.kind(opened)


# Variables and fields


@summary(UNKNOWN)
def _of_variable(owner: Namespace, name: str) -> Types:
    if name == owner.self_name:
        return frozenset({owner.outer})
    bindings = [each for each in owner.scope.bindings.get(name, ()) if each.kind != "deletion"]
    if not bindings or len(bindings) > _MOST_BINDINGS:
        return UNKNOWN
    return _union(_of_binding(owner.at(each.scope), name, each) for each in bindings)


def _of_binding(home: Namespace, name: str, binding: Binding) -> Types:
    node = binding.node
    if binding.kind == "parameter":
        signature = home.node.args  # type: ignore[attr-defined]
        is_one = binding.annotation and node not in (signature.vararg, signature.kwarg)
        return _of_given(Given(None, binding.annotation, home.outer)) if is_one else UNKNOWN
    if binding.value or binding.annotation:
        return _of_given(Given(binding.value, binding.annotation, home))
    if isinstance(node, WITHS):
        items = (item for item in node.items if getattr(item.optional_vars, "id", None) == name)
        return _union(entered(home, item.context_expr) for item in items) or UNKNOWN
    match node:
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)], value):
            names = [getattr(each, "id", None) for each in targets]
            if name in names:
                return _of_part(home, value, names.index(name), len(names))
    return UNKNOWN


def _of_part(home: Namespace, value: ast.expr, position: int, count: int) -> Types:
    if isinstance(value, ast.Tuple) and len(value.elts) == count:
        return types_of(home, value.elts[position])
    rows = rows_of(home, value) if isinstance(value, ast.Call) else ()
    parts = next((row.opens_each for row in rows if len(row.opens_each) == count), None)
    return _named_kind(home, parts[position] if parts else None)


@summary(UNKNOWN)
def types_of_field(cls: Namespace, name: str) -> Types:
    if method := cls.method(name):
        return _of_result(method) if method.is_decorated("makes_property") else UNKNOWN
    given = cls.fields.get(name, ())
    return _union(map(_of_given, given)) if 0 < len(given) <= _MOST_BINDINGS else UNKNOWN


def _of_given(given: Given) -> Types:
    found = types_of(given.home, given.value) if given.value else UNKNOWN
    is_vague = None in found or not found
    return annotated(given.home, given.annotation) if given.annotation and is_vague else found


def entered(namespace: Namespace, manager: ast.expr) -> Types:
    """What `as` binds."""
    generator = callee_of(namespace, manager.func) if isinstance(manager, ast.Call) else None
    if generator and generator.is_decorated("makes_manager") and not generator.is_class:
        return _of_yields(generator)
    return _union(_of_entering(namespace, each) for each in types_of(namespace, manager))


@summary(UNKNOWN)
def _of_yields(generator: Namespace) -> Types:
    return _union(types_of(generator, each.value) for each in generator.yields if each.value)


def _of_entering(namespace: Namespace, manager: Type) -> Types:
    if isinstance(manager, Kind) and manager.enters:
        return _named_kind(namespace, manager.enters)
    if isinstance(manager, Namespace):
        enter = manager.method("__enter__") or manager.method("__aenter__")
        if enter and not gives_self(enter):
            return _of_result(enter)
    return frozenset({manager})


def gives_self(method: Namespace) -> bool:
    return all(getattr(each, "id", None) == method.self_name for each in method.returned)


# Annotations


def annotated(namespace: Namespace, annotation: ast.expr) -> Types:
    """The types that an annotation allows. `list[int]` is `builtins.list`."""
    found: set[Type] = set()
    for each, home in alternatives(namespace, annotation):
        head = unsubscripted(each)
        name = home.dotted(head)
        if name and isinstance(kind := _made_by(home, name), Kind):
            found.add(kind)
        else:
            cls = home.definition(head)
            found.add(cls if cls and cls.is_class else None if name == "typing.Any" else name)
    return frozenset(found)


def alternatives(
    namespace: Namespace, annotation: ast.expr
) -> Iterator[tuple[ast.expr, Namespace]]:
    """The members of an annotation, without quotes, unions, qualifiers, aliases and None."""
    pending = [(annotation, namespace)]
    for count, (each, home) in enumerate(pending):
        inner = _unwrapped(home, each) if count < _MOST_BINDINGS else None
        if inner is not None:
            pending += inner
        elif not is_none(each):
            yield each, home


def _unwrapped(home: Namespace, annotation: ast.expr) -> list[tuple[ast.expr, Namespace]] | None:
    match annotation:
        case ast.Constant(str(text)):
            try:
                return [(ast.parse(text.strip(), mode="eval").body, home)]
            except (SyntaxError, ValueError):
                return None
        case ast.BinOp(left, ast.BitOr(), right):
            return [(left, home), (right, home)]
        case ast.Subscript(head, index):
            members = index_parts(index)
            name = (home.dotted(head) or "").rpartition(".")[2]
            if name in ("Optional", "Union"):
                return [(each, home) for each in members]
            if name in ("Annotated", "ClassVar", "Final"):
                return [(each, home) for each in members[:1]]
        case ast.Name(name) if len(bindings := home.scope.lookup(name)) == 1:
            node = bindings[0].node
            is_alias = type(node).__name__ == "TypeAlias"  # new in 3.12
            value = vars(node)["value"] if is_alias else bindings[0].value
            if value and (is_alias or isinstance(value, (ast.Subscript, ast.BinOp))):
                return [(value, home.at(bindings[0].scope))]
    return None


def _union(each: Iterable[Types]) -> Types:
    return frozenset().union(*each)
