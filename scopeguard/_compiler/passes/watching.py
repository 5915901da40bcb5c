"""Puts a call of the runtime around each loop's iterable, and around what each change acts on.

Runs last, so its calls go outside the other passes' edits. Every edit wraps one expression in a
call that returns it or a stand-in for it, so the statement, its order of evaluation and its frame
stay the user's. There is no temporary and no new block.
"""

import ast

from scopeguard._compiler.analysis.watching.calls import calls_to_trace
from scopeguard._compiler.analysis.watching.changes import ChangeFinder, Marking
from scopeguard._compiler.analysis.watching.extent import MARKER, Extent
from scopeguard._compiler.analysis.watching.loops import LoopSite, find_loops, find_readers
from scopeguard._compiler.analysis.watching.privacy import Privacy
from scopeguard._compiler.backend.plan import Plan

_FOR_THREADS = "watched_for_threads"
_PRIVATE = "only this function can reach the container, and the loop does not disturb it"
_QUIET = "{}; its body only computes, so the watch is dropped while there is no other thread"
_CHANGE = "it could change a container under a watched loop"
_CALL = "unwatched code could change the loop's container during this call"


def lower_watching(plan: Plan) -> None:
    extent = Extent(plan.module, everywhere=plan.watch)
    _lower_markers(plan, extent)
    if not extent.is_empty:
        _Marker(plan, extent).mark_all()


def _lower_markers(plan: Plan, extent: Extent) -> None:
    module = plan.module
    for _, decorator in extent.decorators:
        if module.qualified(decorator) == MARKER:
            plan.replace_expression(decorator, plan.code("{rt}.watching", decorator))
        elif module.may_be(decorator, MARKER):
            reason = "this name is not always `scopeguard.guarded`"
            plan.decline("loop", decorator, reason, "bind it once, by an import")


class _Marker:
    def __init__(self, plan: Plan, extent: Extent) -> None:
        self._plan, self._reading, self._extent = plan, extent.reading, extent
        self._privacy = Privacy(self._reading)
        self._asked = "its module is named in `guard`" if plan.watch else "it is under `@guarded`"
        self._marks: dict[ast.expr, Marking] = {}  # a node gets the first that is found for it

    def mark_all(self) -> None:
        plan = self._plan
        for reader in find_readers(self._reading):
            if self._add(Marking("watched_via", reader.func)):
                plan.decide("loop", reader, "watched", self._asked)
        changes = list(ChangeFinder(self._reading, self._privacy).changes())
        for change in filter(self._add, changes):
            plan.decide("change", change.node, "marked", _CHANGE)
        changing = {parent for each in changes for parent in plan.module.ancestors(each.node)}
        for loop in find_loops(self._reading):
            self._watch(loop._replace(is_quiet=False) if loop.site in changing else loop)
        for mark, node, leading in self._marks.values():
            plan.wrap(node, mark, *leading)

    def _watch(self, loop: LoopSite) -> None:
        plan, (site, iterable, containers, is_quiet) = self._plan, loop
        if not (self._is_ours(iterable) or self._is_stale(loop)):
            return
        if obstacle := self._extent.obstacle(iterable):
            plan.decline("loop", site, obstacle)
        elif all(map(self._privacy.is_unseen, containers)):
            plan.decide("loop", site, "needs no watch", _PRIVATE, lowered=False, is_settled=True)
        elif is_quiet:
            plan.wrap(iterable, _FOR_THREADS)
            plan.decide("loop", site, "watched", _QUIET.format(self._asked))
        else:
            callees = list(calls_to_trace(self._reading, site)) if isinstance(site, ast.For) else []
            plan.wrap(iterable, "watched_with_calls" if callees else "watched")
            plan.decide("loop", site, "watched", self._asked)
            for callee in callees:
                if self._add(Marking("calling", callee)):
                    plan.decide("change", callee, "marked", _CALL)

    def _is_stale(self, loop: LoopSite) -> bool:
        """Whether an earlier rewrite found its body quiet, and an edit has ended that."""
        mark = self._reading.name(loop.iterable.func) if isinstance(loop.iterable, ast.Call) else ""
        was_quiet = mark == f"scopeguard.rt.{_FOR_THREADS}"
        return was_quiet and not loop.is_quiet and self._extent.covers(loop.iterable)

    def _is_ours(self, node: ast.expr) -> bool:
        """Whether it is in watched code, and is not the work of an earlier rewrite."""
        is_done = self._reading.is_mark(node) or self._plan.names.is_generated(node)
        return not is_done and self._extent.covers(node)

    def _add(self, change: Marking) -> bool:
        node = change.node
        can_mark = (
            self._is_ours(node)
            and node not in self._plan.never_wrapped
            and not self._extent.obstacle(node)
            # pytest would print our call as part of a failed assertion.
            and not any(isinstance(each, ast.Assert) for each in self._plan.module.ancestors(node))
        )
        return can_mark and self._marks.setdefault(node, change) is change
