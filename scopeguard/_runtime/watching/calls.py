# cython: binding=False, always_allow_keywords=False
"""Names the call during which code that is not watched changed a loop's container.

A traced loop has a mark before each call in its body. The mark lays any change of size so far to
the call before it, and then notes its own. Only a loop that never suspends is traced, so the
traces of one thread begin and end in nested order.
"""

# ruff: noqa: F403, F405
from scopeguard._runtime.watching import sources
from scopeguard._runtime.watching.loops import WatchedLoop
from scopeguard._runtime.watching.native import *
from scopeguard._runtime.watching.watches import registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    import cython  # type: ignore[import-untyped, no-redef]

    T = TypeVar("T")

MOST_TRACES = 8  # that a mark looks through for its own frame's, among other threads'


@cython.no_gc
@cython.freelist(8)
@cython.cclass
class TraceEntry:
    """One traced loop, in the chain of all that are running."""

    frame_id: int
    code: "Any"
    container: "Any"
    older: "TraceEntry | None"
    newer: "TraceEntry | None"

    def link(self) -> None:
        self.newer = chain
        self.older = chain.older
        if self.older is not None:
            self.older.newer = self
        chain.older = self

    def unlink(self) -> None:
        if self.newer is not None:
            self.newer.older = self.older
            if self.older is not None:
                self.older.newer = self.newer
        self.older = self.newer = self.container = None


@cython.no_gc
@cython.freelist(8)
@cython.cclass
class Trace:
    """What the loop holds. The chain holds only the entry, so this is freed with the loop."""

    entry: TraceEntry | None

    def __dealloc__(self) -> None:
        if self.entry is not None:
            watch = registry.find(self.entry.container)
            if watch is not None:
                watch.call_code = None
            self.entry.unlink()


start_blank(TraceEntry, ("older", "newer", "container"), ("frame_id",))
start_blank(Trace, ("entry",), ())
make_atomic(TraceEntry, "link unlink")
free_by_finaliser(Trace)
chain = TraceEntry.__new__(TraceEntry)  # stands before the newest


def watched_with_calls(iterable: "T") -> "T":
    """As `watched`, for a `for` statement whose calls are marked with `calling`."""
    result = sources.watched(iterable)
    frame = user_frame()
    steps: Any = result
    while frame is not None and is_subtype(
        type(steps), WatchedLoop
    ):  # a zip has one for each operand
        loop: WatchedLoop = steps
        if loop.trace is None and loop.is_open and loop is not iterable:
            trace = Trace.__new__(Trace)
            trace.entry = entry = TraceEntry.__new__(TraceEntry)
            entry.frame_id, entry.code, entry.container = id(frame), frame.f_code, loop.container
            entry.link()
            loop.trace = trace
        steps = loop.steps
    return result


def calling(callee: "T") -> "T":
    """For `calling(f)(x)` and `calling(node).remove_child(x)`."""
    entry = chain.older
    if entry is None:
        return callee
    frame = user_frame()
    looks = MOST_TRACES
    while entry is not None and looks:
        container = entry.container
        watch = registry.find(container) if entry.frame_id == id(frame) else None
        if watch is not None:
            is_same = type(container) is list and watch.size == list_size(container)
            if not is_same or watch.pending is not None:
                watch.catch_up(container)
            if watch.call_code is not entry.code:
                watch.call_code = entry.code
            watch.call_offset = offset_of(frame)
        entry = entry.older
        looks -= 1
    return callee
