"""The failure rules, on real context managers and awkward exceptions."""

import asyncio
import dataclasses
import errno
import gc
import os
import pickle
import sys
import threading
import traceback
import weakref

import pytest

from scopeguard import suppressed
from tests.modes import load

PRELUDE = """
import asyncio, contextlib, os, sys, tempfile
import pytest
from scopeguard import affine, scoped

def call(action):
    action()

@affine("release")
class Lease:
    def __init__(self, action):
        self.action = action
    def release(self):
        self.action()

class Manager:
    def __init__(self, action):
        self.action = action
    def __enter__(self):
        return self
    def __exit__(self, *details):
        self.action()

class AsyncManager(Manager):
    async def __aenter__(self):
        return self
    async def __aexit__(self, kind, error, traceback):
        await asyncio.sleep(0)
        self.action()

@affine
def generator(action):
    try:
        yield
    finally:
        action()
"""
MANAGERS = ["with scoped(Manager(end))", "with scoped(generator(end))"]
MANAGERS += ["async with scoped(AsyncManager(end))"]
HEADERS = [*MANAGERS, "with scoped(end, call)", "with scoped(Lease(end))"]
HEADERS += ["async with scoped(end, call)"]


def sample(text, mode):
    return load(PRELUDE + text, mode)


def runner(header, mode):
    """run(body, end) gives what a scope raises with that body and terminal."""
    function = sample(f"async def run(body, end):\n    {header}:\n        body()", mode).run

    def run(body, end):
        coroutine = function(body, end)
        try:
            while True:
                coroutine.send(None)
        except BaseException as error:
            return error

    return run


def raising(make):
    def fail():
        raise make()

    return fail


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    code: int = 0


class TrackedError(Exception):
    pass


@pytest.fixture(params=HEADERS)
def run(request, mode):
    return runner(request.param, mode)


def test_a_failing_body_and_terminal(run):
    def body():
        try:
            raise OSError("context")
        except OSError:
            raise FrozenError from LookupError("cause")

    def end():
        raise ZeroDivisionError("cleanup")

    error = run(body, end)
    assert type(error) is FrozenError
    assert (str(error.__context__), str(error.__cause__)) == ("context", "cause")
    assert [str(each) for each in suppressed(error)] == ["cleanup"]
    frames = traceback.extract_tb(error.__traceback__)
    assert [frame.name for frame in frames] == ["run", "run", "body"]
    assert frames[1].line == "body()"
    shown = "".join(traceback.format_exception(error))
    assert shown.count('raise ZeroDivisionError("cleanup")') == 1

    alone = run(lambda: None, end)
    assert (type(alone), vars(alone), alone.__context__) == (ZeroDivisionError, {}, None)


def test_exit_status_zero_never_hides_a_cleanup_failure(run):
    failure = OSError("cleanup")
    assert run(lambda: sys.exit(0), raising(lambda: failure)) is failure


def test_a_terminal_that_raises_the_context_again_leaves_it_in_place(run):
    earlier = OSError("connection lost")

    def body():
        try:
            raise earlier
        except OSError:
            raise KeyError  # noqa: B904

    error = run(body, raising(lambda: earlier))
    assert (type(error), error.__context__, suppressed(error)) == (KeyError, earlier, (earlier,))


def test_from_none_that_hides_something_else_is_no_translation(run):
    error = run(raising(ValueError), lambda: os.environ["NO_SUCH_VARIABLE"])
    assert (type(error), [type(each) for each in suppressed(error)]) == (ValueError, [KeyError])


@pytest.mark.usefixtures("build")
@pytest.mark.parametrize("header", HEADERS)
def test_no_reference_cycle_outlives_a_handled_failure(header, mode):
    module = sample(
        f"""
async def run(body, end):
    try:
        {header}:
            body()
    except BaseException:
        pass
""",
        mode,
    )
    alive = weakref.WeakSet()

    def tracked():
        alive.add(error := TrackedError())
        return error

    def while_handling():
        try:
            raise tracked()
        except TrackedError as inner:
            raise tracked() from inner

    def translate():
        raise tracked() from None

    fail = raising(tracked)
    gc.disable()
    try:
        for end in (int, fail, while_handling, translate, sys.exit):
            with pytest.raises(StopIteration):
                coroutine = module.run(fail, end)
                while True:
                    coroutine.send(None)
            # The frame of an __exit__ that translates holds only the exception it replaces.
            assert not alive, end
    finally:
        gc.enable()


def test_a_suspended_generator_in_a_failures_traceback_is_left_running(mode):
    def worker():
        try:
            raise OSError
        except OSError as error:
            kept = error
        yield kept
        yield "still running"

    steps = worker()
    stored = next(steps)
    error = runner(MANAGERS[0], mode)(raising(KeyError), raising(lambda: stored))
    assert (suppressed(error), next(steps)) == ((stored,), "still running")


def test_failures_inside_a_terminal_are_flattened(mode):
    inner = sample("def run(a, b):\n    with scoped(b, call), scoped(a, call): pass", mode).run
    error = runner(HEADERS[3], mode)(
        raising(KeyError), lambda: inner(raising(OSError), raising(EOFError))
    )
    assert [type(each) for each in suppressed(error)] == [OSError, EOFError]
    assert "".join(traceback.format_exception(error)).count("| EOFError") == 1


def test_the_primary_can_be_pickled_when_a_failure_cannot(mode):
    error = runner(HEADERS[3], mode)(raising(KeyError), raising(lambda: OSError(lambda: 0)))
    copy = pickle.loads(pickle.dumps(error))
    assert "OSError" in copy.__notes__[0]
    assert b"scopeguard" not in pickle.dumps(error).replace(b"/scopeguard", b"")


def test_earlier_notes_are_kept_and_shared_ones_are_not_changed(mode):
    class NotedError(Exception):
        __notes__ = ["see the manual"]  # noqa: RUF012

    error = runner(HEADERS[3], mode)(raising(NotedError), raising(OSError))
    assert (error.__notes__[0], len(error.__notes__)) == ("see the manual", 2)
    assert NotedError.__notes__ == ["see the manual"]


def test_suppressed_takes_only_an_exception():
    assert suppressed(KeyError()) == ()
    with pytest.raises(TypeError, match="not 'type'"):
        suppressed(KeyError)


def test_closing_a_generator_reports_its_cleanup_failure(mode):
    steps = sample("def steps(end):\n    with scoped(end, call):\n        yield", mode).steps
    running = steps(raising(OSError))
    next(running)
    with pytest.raises(OSError):
        running.close()


ASYNCIO = """
async def times_out(end):
    async with scoped(asyncio.timeout(0)), scoped(end, call):
        await asyncio.sleep(60)

async def child():
    raise OSError

async def group(body):
    async with scoped(asyncio.TaskGroup()) as tasks:
        tasks.create_task(child())
        await asyncio.sleep(0)
        await body()

async def cancelled_while_ending():
    async def end(task):
        task.cancel()
        await asyncio.sleep(60)
    async with scoped(asyncio.current_task(), end):
        raise KeyError
"""


def test_timeouts_task_groups_and_cancellation(mode):
    module = sample(ASYNCIO, mode)

    async def caught(coroutine):
        try:
            await coroutine
        except BaseException as error:
            return error

    async def fail():
        raise KeyError

    error = asyncio.run(caught(module.times_out(raising(OSError))))
    assert (type(error), [type(each) for each in suppressed(error)]) == (TimeoutError, [OSError])
    for body, members in (fail, {KeyError, OSError}), (lambda: asyncio.sleep(60), {OSError}):
        error = asyncio.run(caught(module.group(body)))
        assert ({type(each) for each in error.exceptions}, suppressed(error)) == (members, ())
    error = asyncio.run(caught(module.cancelled_while_ending()))
    assert type(error) is asyncio.CancelledError
    assert [type(each) for each in suppressed(error)] == [KeyError]


MANAGED = """
def expects(pattern):
    with scoped(pytest.raises(KeyError, match=pattern)) as caught:
        raise KeyError("apple")
    return caught.type

@affine
def without_key_errors():
    try:
        yield
    except* KeyError:
        pass

def filters():
    with scoped(without_key_errors()):
        raise ExceptionGroup("both", [KeyError(), OSError()])
"""


def test_managers_swallow_assert_and_filter_groups(mode):
    module = sample(MANAGED, mode)
    assert module.expects("apple") is KeyError
    with pytest.raises(AssertionError, match="pear"):
        module.expects("pear")
    with pytest.raises(ExceptionGroup) as caught:
        module.filters()
    assert [type(each) for each in caught.value.exceptions] == [OSError]


FILES = """
def dead_descriptor(path, opened):
    with scoped(open(path)) as f:
        opened(f)
        os.close(f.fileno())
        raise KeyError

def first_close_fails(path, opened):
    with scoped(open(path)) as a, scoped(open(path)) as b:
        opened(a), opened(b)
        os.close(b.fileno())

def second_open_fails(path, opened):
    with scoped(open(path)) as a, scoped(open(opened(a) or path + ".absent")):
        pass
"""


@pytest.mark.parametrize(
    ("name", "primary", "others"),
    [
        ("dead_descriptor", KeyError, [OSError]),
        ("first_close_fails", OSError, []),
        ("second_open_fails", FileNotFoundError, []),
    ],
)
def test_real_files_keep_the_first_error_and_all_close(mode, name, primary, others):
    files = []
    with pytest.raises(primary) as caught:
        getattr(sample(FILES, mode), name)(__file__, lambda file: files.append(file))
    assert [type(each) for each in suppressed(caught.value)] == others
    assert files and all(file.closed for file in files)
    for failure in suppressed(caught.value):
        assert traceback.extract_tb(failure.__traceback__)[0].line.startswith("with scoped") or (
            mode == "rewritten"
        )


def test_a_descriptor_and_a_lock_are_given_back_after_every_failure(mode):
    text = """
def work(lock, descriptors):
    with scoped(lock), scoped(os.dup(1), os.close) as kept, scoped(os.dup(1), os.close) as lost:
        descriptors.append(kept)
        os.close(lost)
        raise KeyError
"""
    lock, descriptors = threading.Lock(), []
    with pytest.raises(KeyError) as caught:
        load(PRELUDE + text, mode, allow_errors=True).work(lock, descriptors)
    assert [each.errno for each in suppressed(caught.value)] == [errno.EBADF]
    assert not lock.locked()
    with pytest.raises(OSError):
        os.fstat(descriptors[0])
