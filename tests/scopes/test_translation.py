"""A manager that decides to raise is translating. One that merely fails is not."""

import asyncio
import contextlib

import pytest

from scopeguard import suppressed
from tests.modes import load
from tests.scopes import managers
from tests.scopes.managers import Other

PROGRAM = """
import asyncio, contextlib
from scopeguard import affine, scoped
import scopeguard.rt as released
from tests.scopes import managers

def unknown(factory):
    with scoped(factory()):
        raise KeyError

async def awaited(factory):
    async with scoped(factory()):
        raise KeyError

def as_version_0_1_wrote_it(factory):
    raised = None
    try:
        with released.manager(factory()):
            try:
                raise KeyError
            except BaseException:
                raised = released.BodyError()
                raise
    except BaseException:
        released.raise_primary(raised)
        raise
    finally:
        if raised:
            raised.release()

@affine
def local():
    try:
        yield
    except KeyError:
        raise managers.Other

@affine
def local_deadline():
    with scoped(catcher()) as scope:
        yield
    if scope.caught:
        raise managers.Other

@affine
def catcher():
    with managers.Catcher() as scope:
        yield scope

@affine
async def local_async():
    try:
        yield
    except KeyError:
        await asyncio.sleep(0)
        raise managers.Other

class AsyncManager:
    async def __aenter__(self): ...
    async def __aexit__(self, kind, error, traceback):
        await asyncio.sleep(0)
        if kind is KeyError:
            raise managers.Other

async def driven():
    with scoped(local()):
        raise KeyError

async def imported():
    with scoped(managers.handler()):
        raise KeyError

async def nested():
    with scoped(local_deadline()):
        raise KeyError

async def asynchronous():
    async with scoped(local_async()):
        raise KeyError

async def asynchronous_class():
    async with scoped(AsyncManager()):
        raise KeyError

def after_a_failure():
    with scoped(local()), scoped("not a number", int):
        raise KeyError
"""


def outcomes(module, factory):
    def awaited(factory):
        module.awaited(factory).send(None)

    for run in (module.unknown, awaited, module.as_version_0_1_wrote_it):
        with pytest.raises((KeyError, Other)) as caught:
            run(factory)
        yield type(caught.value), [type(each) for each in suppressed(caught.value)]


@pytest.mark.usefixtures("build")
@pytest.mark.parametrize(
    ("factories", "expected"),
    [(managers.DECIDED, (Other, [])), (managers.NOT_DECIDED, (KeyError, [Other]))],
    ids=["decided", "not decided"],
)
def test_only_a_decision_replaces_the_bodys_error(mode, factories, expected):
    module = load(PROGRAM, mode)
    found = {each.__name__: list(outcomes(module, each)) for each in factories}
    assert found == {name: [expected] * 3 for name in found}


@pytest.mark.parametrize(
    "name", ["driven", "imported", "nested", "asynchronous", "asynchronous_class"]
)
def test_every_form_of_scope_lets_a_decision_through(mode, name):
    module = load(PROGRAM, mode)
    assert mode == "plain" or any(each.lowered for each in module.__translation__.decisions)
    with pytest.raises(Other) as caught:
        asyncio.run(getattr(module, name)())
    assert type(caught.value.__context__) is KeyError


@pytest.mark.parametrize(
    ("library", "backend", "error"),
    [
        ("anyio", "asyncio", "TimeoutError"),
        ("anyio", "trio", "TimeoutError"),
        ("trio", "trio", "trio.TooSlowError"),
    ],
)
def test_the_deadlines_of_anyio_and_trio_raise_their_own_errors(mode, library, backend, error):
    text = f"""
        import anyio, trio
        from scopeguard import scoped
        expected = {error}
        async def wait():
            with scoped({library}.fail_after(0)):
                await anyio.sleep_forever()
    """
    module = load(text, mode)
    with pytest.raises(module.expected):
        module.anyio.run(module.wait, backend=backend)


def test_a_translation_takes_over_the_failures_suppressed_so_far(mode):
    with pytest.raises(Other) as caught:
        load(PROGRAM, mode).after_a_failure()
    assert [type(each) for each in suppressed(caught.value)] == [ValueError]


def test_a_generator_that_yields_again_has_only_failed(mode):
    @contextlib.contextmanager
    def twice():
        try:
            yield
        except KeyError:
            yield

    assert list(outcomes(load(PROGRAM, mode), twice)) == [(KeyError, [RuntimeError])] * 3
