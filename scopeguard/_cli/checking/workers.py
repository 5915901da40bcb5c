"""Spreads files over processes. Results come back in order, so the output is that of one."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from scopeguard._cli.checking.findings import CheckedFile
from scopeguard._cli.console import with_progress
from scopeguard._compiler.collector import collector_held_back, make_all_objects_old
from scopeguard._compiler.session import Session

Task = Callable[[Path, Session], CheckedFile]

# Less source than this does not repay starting a process, and reading shared imports again.
_BYTES_FOR_A_WORKER = 500_000
# A worker takes neighbouring files, which import the same modules. Several turns even out the load.
_TURNS = 16
# Objects, of about 100 bytes each. Nobody waits on one file, so a long pause does no harm.
_COLLECT_AFTER = 5_000_000

_session: Session  # a worker's own


def check_all(
    files: Sequence[Path], task: Task, new_session: Callable[[], Session], jobs: int | None
) -> list[CheckedFile]:
    """With `jobs` of None, as many processes as there are cores and work for."""
    jobs = min(jobs or min(_cores(), _size(files) // _BYTES_FOR_A_WORKER), len(files))
    session = new_session()  # here too, so that bad settings are reported and not a dead worker
    with collector_held_back(_COLLECT_AFTER), contextlib.ExitStack() as stack:
        results = _in_workers(files, task, new_session, jobs, stack) if jobs > 1 else None
        results = results or (task(file, session) for file in files)
        checked = [next(results) for _ in with_progress(files)]
        make_all_objects_old()
        return checked


def _in_workers(
    files: Sequence[Path],
    task: Task,
    new_session: Callable[[], Session],
    jobs: int,
    stack: contextlib.ExitStack,
) -> Iterator[CheckedFile] | None:
    from concurrent.futures import ProcessPoolExecutor

    try:
        pool = ProcessPoolExecutor(jobs, initializer=_start, initargs=(new_session,))
    except (OSError, NotImplementedError):  # a sandbox without semaphores
        return None
    stack.callback(pool.shutdown, cancel_futures=True)
    return pool.map(partial(_work, task), files, chunksize=len(files) // (jobs * _TURNS) or 1)


def _start(new_session: Callable[[], Session]) -> None:
    global _session
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _session = new_session()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(task: Task, file: Path) -> CheckedFile:
    with collector_held_back(_COLLECT_AFTER):
        return task(file, _session)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(files: Sequence[Path]) -> int:
    return sum(os.path.getsize(file) for file in files if os.path.isfile(file))
