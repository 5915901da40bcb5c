"""The arena's interface, doing nothing: for where it is switched off or was not built."""

_cap_bytes = 0


class Region:
    """One use of the arena, by a `with` block, a call or a generator."""

    __module__ = "scopeguard.rt"
    __slots__ = ("_is_open",)

    def __init__(self) -> None:
        self._is_open = False

    def __enter__(self) -> None:
        self.resume()

    def __exit__(self, *exc_info: object) -> None:
        self.leave()

    def leave(self) -> None:
        """Rewind or retire the generation. Does nothing if the region is not open."""
        self._is_open = False

    def should_release(self) -> bool:
        """Whether the calling function gains by releasing its locals, and nobody could tell.

        They could through its frame: a stored traceback has that, and so may a formula library.
        """
        return False

    def resume(self) -> None:
        """Open a generation."""
        if self._is_open:
            raise RuntimeError("this region is already open; call region() again to nest another")
        self._is_open = True

    def suspend(self) -> None:
        """Like `leave`, but regions still open inside this one stop too, until `resume`."""
        self._is_open = False


def enter_region() -> Region:
    region = Region()
    region.resume()
    return region


enter_region.__module__ = "scopeguard.rt"


def stats() -> tuple[int, int, int, int, int, int]:
    return 0, 0, 0, 0, _cap_bytes, 0


def trim() -> int:
    return 0


def set_cap(cap_bytes: int, /) -> int:
    global _cap_bytes
    replaced, _cap_bytes = _cap_bytes, cap_bytes
    return replaced


def set_enabled(enabled: bool, /) -> bool:
    """While it is off, opening a region does nothing. Returns the setting that it replaces."""
    return False


def start_poisoning() -> None:
    pass
