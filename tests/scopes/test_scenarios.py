"""What runs, in what order, on every way out. Most are Nupp's scenarios, put into Python."""

import asyncio
import contextlib
import inspect
import io
import pickle
import re
import types
from unittest import mock

import pytest

from scopeguard import affine, noraise, suppressed
from tests.modes import dedent, load, lower
from tests.scopes import resources

pytestmark = pytest.mark.usefixtures("build")

# Each acquires NAME, and logs "end NAME" when it ends.
KINDS = {
    "explicit": ("scoped(Thing(NAME), end)", "def end(it): it.close()"),
    "affine class": ("scoped(Lease(NAME))", '@affine("close")\nclass Lease(Thing): ...'),
    "affine generator": (
        "scoped(held(NAME))",
        "@affine\ndef held(name):\n    with closing(Thing(name)) as it: yield it",
    ),
    "close": ("scoped(Thing(NAME))", ""),
}

# The last line of each is the log that it leaves.
SCENARIOS = {
    "falls through": """
        with <"a">: log("body")
        # body, end a
    """,
    "ends in reverse, and later items see earlier ones": """
        with <"a"> as a, <a.name + "b"> as b: log(b.name)
        # ab, end ab, end a
    """,
    "a later acquisition fails": """
        try:
            with <"a">, <1 / 0>: log("body")
        except ZeroDivisionError: log("caught")
        # end a, caught
    """,
    "every terminal is attempted": """
        try:
            with <"a!">, <"b!">: raise KeyError("body")
        except KeyError as error: log([each.args[0] for each in suppressed(error)])
        # end b!, end a!, ['b!', 'a!']
    """,
    "a failing terminal beats a return": """
        def f():
            with <"a">, <"b!">: return 1
        try: f()
        except OSError as error: log(suppressed(error))
        # end b!, end a, ()
    """,
    "the result is worked out first, and leaves nested scopes whole": """
        def f():
            with <"a"> as a:
                with <"b">: return log("value") or 1, None, len(a.name)
        log(f())
        # value, end b, end a, (1, None, 1)
    """,
    "continue and break": """
        for name in "abc":
            with <name>:
                if name == "a": continue
                break
            log("after")
        else: log("else")
        # end a, end b
    """,
    "an inner loop's break stays inside, and its else does not": """
        while True:
            with <"a">:
                for _ in "xy": break
                for _ in "": pass
                else: break
            log("after")
        # end a
    """,
    "a match arm leaves": """
        def f(n):
            with <"a">:
                match n:
                    case 1: return "one"
            return "other"
        log(f(1)); log(f(2))
        # end a, one, end a, other
    """,
    "recursion shares no state": """
        def f(n):
            with <str(n)>: return n and f(n - 1)
        f(3)
        # end 0, end 1, end 2, end 3
    """,
    "the body writes enclosing variables and sees varargs": """
        def outer(*extra):
            total = 0
            def add(n):
                nonlocal total
                with <"a">: total += n + len(extra)
            add(1); add(2)
            return total
        log(outer(0, 0))
        # end a, end a, 7
    """,
    "the user has the names that generated code wants": """
        def f(type, callable, BaseException, _sg, _sg_error, _sg_a, _sg_end):
            try:
                with <"a"> as a: raise KeyError
            except KeyError: log([type, callable, BaseException, _sg, _sg_error, _sg_a, _sg_end])
        f(*range(7))
        # end a, [0, 1, 2, 3, 4, 5, 6]
    """,
    "a generator ends its scope when finished or closed": """
        def steps(name):
            with <name>: yield "step"
        log(list(steps("a")))
        running = steps("b"); log(next(running)); running.close()
        # end a, ['step'], step, end b
    """,
    "a target that cannot be bound still ends it": """
        try:
            with <"a"> as (x, y): log("body")
        except TypeError: log("caught")
        # end a, caught
    """,
    "attribute, subscript and global targets": """
        def f(box):
            global shared
            with <"a"> as box[0], <"b"> as Thing.kept, <"c"> as shared:
                log(box[0].name + Thing.kept.name + globals()["shared"].name)
        f([0])
        # abc, end c, end b, end a
    """,
    "plain items keep their place": """
        with closing(Thing("a")), <"b">, closing(Thing("c")) as c, <c.name * 2>: pass
        # end cc, end c, end b, end a
    """,
    "inside a handler, whose exception stays current": """
        try:
            try: raise KeyError("outer")
            except KeyError:
                with <"a">: pass
                raise
        except KeyError as error: log(error.args[0])
        # end a, outer
    """,
    "cancellation": """
        async def wait():
            with <"a">:
                async with <"b">: await asyncio.sleep(60)
        async def main():
            task = asyncio.create_task(wait())
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            log(task.cancelled())
        asyncio.run(main())
        # end b, end a, True
    """,
}


def logging_names():
    entries = []

    class Thing:
        def __init__(self, name):
            self.name = name

        def close(self):
            entries.append(f"end {self.name}")
            if self.name.endswith("!"):
                raise OSError(self.name)

    names = {"Thing": Thing, "closing": contextlib.closing, "asyncio": asyncio}
    return entries, names | {"log": entries.append, "suppressed": suppressed}


def run(text, mode):
    entries, names = logging_names()
    text = "from scopeguard import affine, scoped\n" + dedent(text)
    module = load(text, mode, namespace=names, allow_errors=True)
    return ", ".join(map(str, entries)), module


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, mode):
    text, _, expected = dedent(SCENARIOS[scenario]).rpartition("# ")
    for kind, (item, definition) in KINDS.items():
        program = re.sub(r"<(.+?)>", item.replace("NAME", r"\1"), text)
        logged, module = run(f"{definition}\n{program}", mode)
        assert logged == expected.strip(), kind
        assert mode == "plain" or all(
            each.lowered or each.is_settled for each in module.__translation__.decisions
        )


def test_a_class_body_gains_no_member(mode):
    text = """
        import enum
        class Colour(enum.Enum):
            with scoped(Thing("a")):
                RED = 1
        log(list(Colour.__members__))
    """
    assert run(text, mode)[0] == "end a, ['RED']"


def test_the_order_in_which_terminals_are_chosen(mode):
    text = """
        class Closes:
            def close(self): log("close")
        class Manages(Closes):
            def __enter__(self): log("enter"); return "entered"
            def __exit__(self, *details): log("exit")
        @affine("release")
        class Declares(Manages):
            def release(self): log("release")
        class Inherits(Declares): ...

        for value in Closes(), Manages(), Declares(), Inherits():
            with scoped(value) as bound: log(bound is value)
        with scoped(Declares(), lambda it: log("explicit")) as bound: log(type(bound).__name__)
        with scoped(value=Manages(), terminal=None) as bound: log(bound)
    """
    assert run(text, mode)[0] == (
        "True, close, enter, False, exit, True, release, True, release, "
        "Declares, explicit, enter, entered, exit"
    )


def test_the_order_under_async_with(mode):
    text = """
        import types
        class Closes:
            async def close(self): log("close")
        class Manages(Closes):
            def __enter__(self): pass
            def __exit__(self, *details): log("exit")
        class Acloses(Manages):
            async def aclose(self): log("aclose")
        class Awaits(Acloses):
            async def __aenter__(self): pass
            async def __aexit__(self, *details): log("aexit")
        @affine("release")
        class Declares(Awaits):
            def release(self): return asyncio.create_task(self.aclose())
        @types.coroutine
        def old_style(value):
            yield
            log(value)

        async def main():
            for value in Closes(), Manages(), Acloses(), Awaits():
                async with scoped(value): pass
            async with scoped("old", old_style), scoped(Declares()), scoped(7, str): pass
        asyncio.run(main())
    """
    assert run(text, mode)[0] == "close, exit, aclose, aexit, aclose, old"


def test_the_terminal_and_the_value_are_those_of_the_entry(mode):
    text = """
        def first(it): log("first " + it.name)
        def f():
            with scoped(Thing("a"), first) as a:
                globals()["first"] = print
                a = Thing("b")
        f()
    """
    assert run(text, mode)[0] == "first a"


class AsyncOnly:
    async def close(self): ...


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("with scoped(None)", "'NoneType' object has no terminal"),
        ("with scoped(3, nothing)", "'int' object has no terminal"),
        ("with scoped(r.name_of(1))", "'str' object has no terminal"),
        ("async with scoped([])", "'list' object has no terminal"),
        ("with scoped(3, 'close')", "a terminal must be callable, not 'str'"),
        ("async with scoped(3, r.log)", "a terminal must be callable, not 'list'"),
        ("with scoped(asyncio.Lock())", "'Lock' object ends asynchronously"),
        ("with scoped(AsyncOnly())", "'AsyncOnly' object ends asynchronously"),
        ("with scoped(Stream())", "'Stream' object ends asynchronously"),
    ],
)
def test_a_value_that_cannot_end_is_refused_before_the_body(header, message, mode):
    text = f"""
        import asyncio
        from scopeguard import affine, scoped
        from tests.scopes import resources as r
        @affine
        class Stream(AsyncOnly): ...
        async def f(nothing=None):
            {header}: raise KeyError
    """
    with pytest.raises(TypeError, match=message):
        load(text, mode, namespace={"AsyncOnly": AsyncOnly}).f().send(None)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: affine("release")(AsyncOnly), "'AsyncOnly' has no method 'release'"),
        (lambda: affine("release")(resources.steps), "applies to a class"),
        (lambda: affine(resources.named), "a function that yields, not to 'named'"),
        (lambda: noraise(3), "applies to a function, not 'int'"),
    ],
)
def test_a_bad_declaration_is_refused(declare, message):
    with pytest.raises(TypeError, match=message):
        declare()


GENERATORS = '''
from scopeguard import affine, scoped

@affine
def yields(times: int, *, log=None):
    """Its own text."""
    try:
        for n in range(times):
            try: yield n
            except KeyError: pass
    finally:
        log.append("finished")

def use(times, body, log):
    with scoped((yields) (times, log=log)):
        body()

def halt():
    raise StopIteration("mine")

class Database:
    @affine
    def transaction(self, n): yield self, n
    @classmethod
    @affine
    def shared(cls): yield cls
    def work(self):
        with scoped(self.transaction(1)) as (db, n), scoped(self.shared()) as cls:
            return db is self, n + 1, cls is Database
'''


@pytest.mark.parametrize(
    ("times", "body", "message"),
    [(0, int, "didn't yield"), (2, int, "didn't stop$"), (2, {}.popitem, "stop after throw")],
)
def test_a_generator_must_yield_once(times, body, message, mode):
    log = []
    with pytest.raises((RuntimeError, KeyError)) as caught:
        load(GENERATORS, mode, allow_errors=True).use(times, body, log)
    (complaint,) = suppressed(caught.value) if caught.type is KeyError else [caught.value]
    assert re.search(message, str(complaint))
    assert log == ["finished"]


def test_an_affine_generator_is_an_ordinary_function_and_manager(mode):
    module, log = load(GENERATORS, mode, allow_errors=True), []
    with pytest.raises(StopIteration, match="mine"):
        module.use(1, module.halt, log)
    assert module.Database().work() == (True, 2, True)
    assert module.yields(1, log=log)(lambda: "decorated")() == "decorated"
    once = module.yields(1, log=log)
    with contextlib.ExitStack() as stack:
        assert stack.enter_context(once) == 0
    assert log == ["finished"] * 3
    with pytest.raises(RuntimeError, match="only once"), once:
        pass
    assert module.yields.__doc__ == "Its own text."
    assert str(inspect.signature(module.yields)) == "(times: int, *, log=None)"
    assert pickle.loads(pickle.dumps(module.yields)) is module.yields


def test_whatever_is_patched_in_gets_its_own_terminal(mode):
    text = """
        from tests.scopes.resources import generator
        @affine
        class Lease(Thing): ...
        @affine
        def local(): yield
        def read():
            with scoped(open("no such file")) as f: return f.read()
        def lease():
            with scoped(Lease("a")) as it: log(it)
        def drive():
            with scoped(local()) as a, scoped(generator()) as b: log(a + b)
    """
    module = run(text, mode)[1]
    module.log = (log := []).append
    with mock.patch("builtins.open", mock.mock_open(read_data="text")) as opened:
        assert module.read() == "text"
    opened.return_value.__exit__.assert_called_once_with(None, None, None)
    with mock.patch("builtins.open", return_value=(file := io.StringIO("other"))):
        assert (module.read(), file.closed) == ("other", True)
    with mock.patch.object(module, "Lease") as lease:
        lease.return_value.__enter__.return_value = "entered"
        module.lease()
    lease.return_value.close.assert_not_called()
    module.local = module.generator = lambda: contextlib.nullcontext(1)
    module.drive()
    assert log == ["entered", 2]


@pytest.mark.parametrize("keyword", ["with", "async with"])
def test_an_autospec_mock_ends_by_the_declared_terminal(mode, keyword):
    text = f"""
        @affine("release")
        class Lease:
            def release(self): ...
            def close(self): ...
        async def use():
            {keyword} scoped(Lease()): pass
    """
    module = run(text, mode)[1]
    with mock.patch.object(module, "Lease", autospec=True) as lease:
        asyncio.run(module.use())
    assert lease.return_value.mock_calls == [mock.call.release()]


def test_an_imported_plain_generator_is_closed_and_not_driven(mode):
    text = """
        from tests.scopes.resources import steps
        with scoped(steps("a", True, "ok")) as it: pass
    """
    bound = run(text, mode)[1].it
    assert isinstance(bound, types.GeneratorType)
    assert inspect.getgeneratorstate(bound) == "GEN_CLOSED"


def test_a_class_that_an_earlier_call_defined(mode):
    text = """
        def f(first):
            global Lease
            if first:
                @affine
                class Lease(Thing): ...
            with scoped(Lease("a")): pass
        f(True); f(False)
    """
    assert run(text, mode)[0] == "end a, end a"


def test_a_long_list_of_items_is_lowered_once_or_left_whole():
    for count, is_lowered in (15, True), (19, False):
        items = ", ".join(f"scoped({n}, print) as n{n}" for n in range(count))
        first = lower(f"from scopeguard import scoped\nwith {items}:\n    pass\n")
        assert [each.lowered for each in first.decisions] == [is_lowered] * count
        first.code()
        assert not lower(first.text).changed
