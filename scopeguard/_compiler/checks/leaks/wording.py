"""What a leak's diagnostic says."""

import ast

from scopeguard._compiler.checks.leaks.doubts import DOUBTFUL
from scopeguard._compiler.checks.leaks.obligations import is_within
from scopeguard._compiler.checks.leaks.verdicts import Leak, Leaking
from scopeguard._compiler.library import Kind
from scopeguard._compiler.reports import Diagnostic, Fix, Label, Location

_PARTICIPLES = {"release": "released", "shutdown": "shut down", "cleanup": "removed"}
_KEYWORDS = {ast.Return: "return", ast.Raise: "raise", ast.Break: "break", ast.Continue: "continue"}
_LONGEST_QUOTE = 40


def diagnostic(leak: Leak, fix: Fix | None) -> Diagnostic:
    assert leak.obligation.call is not None
    kind, module = leak.obligation.handle.kind, leak.body.module
    noun = "temporary folder" if "path" in kind.traits else kind.noun
    ended = "removed" if "path" in kind.traits else _PARTICIPLES.get(_ending(kind), "closed")
    fault, label, remedy = _texts(leak, ended)
    where = module.location(leak.obligation.call)
    labelled = _labelled(leak)
    labels = (Label(labelled, label),) if labelled and label else ()
    code, message = leak.leaking.value, f"this {noun} {fault}"
    if leak.doubt:
        code, message = DOUBTFUL, f"{message}, but {leak.doubt.value}"
    return Diagnostic(code, "warning", where, message, remedy, labels, stops_import=False, fix=fix)


def _texts(leak: Leak, ended: str) -> tuple[str, str, str]:
    """The fault, the label on the way out, and the remedy."""
    place, how = leak.place, _how_to_end(leak)
    still = "still held" if leak.obligation.is_lock else f"not {ended}"
    here = f"{still} here" if place else f"{still} when the function ends"
    match leak.leaking:
        case Leaking.UNAWAITED:
            fault = f"is never {ended}, because `{_quoted(place)}` is not awaited"
            return fault, "this only makes a coroutine", "put `await` before the call"
        case Leaking.NEGLECTED_FIELD:
            (field,) = leak.outcome.fields
            cls = getattr(leak.body.outer.node, "name", "")
            remedy = f"give `{cls}` a `close()` that ends `{field}`, and call it"
            return f"is kept in `{field}`, and no method of `{cls}` ends it", "", remedy
        case Leaking.NEVER_ENDED:
            ends_in_with = any(isinstance(e, ast.withitem) for e in _around_acquisition(leak))
            if ends_in_with:
                remedy = "wrap it in `contextlib.closing(...)`"
                return f"is never {ended}: its own `with` leaves it open", "", remedy
            if leak.obligation.handle.kind.collector_ends:
                return "is left to the garbage collector", here, how
            return f"is never {ended}", here, how
        case Leaking.OVERWRITTEN:
            fault = f"is overwritten before it is {ended}"
            return fault, "the last way to reach it is lost here", f"end it first, or {how}"
        case Leaking.ON_A_WAY_OUT:
            keyword = _KEYWORDS.get(type(place)) if place else None
            way = f"a `{keyword}`" if keyword else "one way to the end of the function"
            return f"is not {ended} on {way}", here, how
    if isinstance(place, ast.Yield):
        remedy = "put the `yield` in a `with` block, or in a `try` with a `finally`"
        return f"is not {ended} if the caller's block raises", "the exception arrives here", remedy
    return f"is not {ended} if `{_quoted(place)}` fails", f"{still} if this raises", how


def _how_to_end(leak: Leak) -> str:
    kind, outcome = leak.obligation.handle.kind, leak.outcome
    if "path" in kind.traits:
        call, is_manager = "shutil.rmtree", False
    elif "descriptor" in kind.traits and not kind.ends:
        call, is_manager = "os.close", False
    else:
        call, is_manager = _ending(kind), kind.with_ends or leak.obligation.is_lock
    if outcome.returns or outcome.fields or outcome.escapes:
        return f"call `{call}()` on each path that does not hand it over, failures included"
    if is_manager:
        return f"use it in {'an `async with`' if kind.awaited_ends else 'a `with`'} block"
    return f"call `{call}()` in a `finally` block"


def _ending(kind: Kind) -> str:
    return "close" if "close" in kind.ends else min(kind.ends, key=_is_private, default="close")


def _is_private(method: str) -> tuple[bool, str]:
    return method.startswith("_"), method


def _around_acquisition(leak: Leak) -> list[ast.AST]:
    assert leak.obligation.call is not None
    return [leak.body.module.parent(leak.obligation.call)]


def _quoted(place: ast.AST | None) -> str:
    if isinstance(place, ast.Subscript):
        return f"{ast.unparse(place.value)}[...]"
    assert isinstance(place, ast.Call)
    text = ast.unparse(place.func)
    return f"{text if len(text) <= _LONGEST_QUOTE else getattr(place.func, 'attr', '...')}()"


def _labelled(leak: Leak) -> Location | None:
    """The first line of the way out, unless the acquisition is in it."""
    body, call = leak.body, leak.obligation.call
    place = leak.place
    if place is None:
        last = getattr(body.node, "end_lineno", None)
        line = body.module.source.lines[last - 1] if last else ""
        indent = len(line) - len(line.lstrip())
        return Location(last, indent, last, len(line.rstrip())) if last else None
    if is_within(call, place) and leak.leaking is not Leaking.OVERWRITTEN:
        return None
    return body.module.location(place)
