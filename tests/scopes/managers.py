"""Managers that raise `Other` after a body that raised KeyError. It imports nothing of ours.

Each is listed by whether its own `raise` ran because the body had failed.
"""

# ruff: noqa: B904, SIM101, SIM105
import contextlib

DECIDED, NOT_DECIDED = [], []
IS_BROKEN = True


class Other(Exception):
    pass


SHARED = Other()


def listed_in(group):
    def add(function):
        if function.__code__.co_argcount == 0:
            factory = contextlib.contextmanager(function)
        else:
            function.__code__ = function.__code__.replace(co_name="__exit__")
            methods = {"__enter__": lambda self: self, "__exit__": function}
            factory = type(function.__name__, (), methods)
        group.append(factory)
        return factory

    return add


decided, not_decided = listed_in(DECIDED), listed_in(NOT_DECIDED)


def broken():
    raise Other


class Catcher:
    caught = False

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.caught = error is not None
        return True


@decided
def handler():
    try:
        yield
    except KeyError:
        raise Other


@decided
def bare_handler_after_a_call():
    try:
        yield
        len("")
    except:  # noqa: E722
        len("") if IS_BROKEN else id("")
        raise Other()


@decided
def handler_with_a_finally_around_it():
    try:
        yield
    except (OSError, KeyError) as error:
        if error.args != ("fine",):
            raise Other(error.args)
        raise
    finally:
        len("")


@decided
def handler_of_a_group():
    try:
        try:
            yield
        except* KeyError:
            raise Other
    except ExceptionGroup as group:  # which some versions wrap it in
        raise group.exceptions[0]


@decided
def same_object_each_time():
    try:
        yield
    except KeyError:
        raise SHARED


@decided
def in_two_steps():
    try:
        try:
            yield
        except KeyError:
            raise OSError
    except OSError:
        raise Other


@decided
def flag_set_by_the_handler():
    failed = False
    try:
        yield
    except KeyError:
        failed = True
    if failed:
        raise Other


@decided
def success_returns_first():
    try:
        yield
        return
    except KeyError:
        pass
    raise Other


@decided
def deadline():
    with Catcher() as scope:
        yield scope
    if scope.caught and IS_BROKEN:
        raise Other


@decided
def enters_one_that_decides():
    with deadline():
        yield


@decided
def stacks_one_that_decides():
    with contextlib.ExitStack() as stack:
        stack.enter_context(handler())
        yield


@decided
def exit_compares_the_class(self, kind, error, traceback):
    if kind is KeyError:
        raise Other


@decided
def exit_tests_the_instance(self, kind, error, traceback):
    if isinstance(error, (OSError, EOFError)) or isinstance(error, KeyError | IndexError):
        raise Other


@decided
def exit_returns_on_success(self, kind, error, traceback):
    if kind is None:
        return False
    len("")
    raise Other


@decided
def exit_tests_the_subclass(self, kind, error, traceback):
    failed = kind is not None and issubclass(kind, LookupError)
    if not failed:
        return
    raise Other


@decided
def exit_takes_a_tuple(self, *details):
    if details[0] in (KeyError, OSError):
        raise Other


@decided
def exit_unpacks_a_tuple(self, *details):
    _, error, _ = details
    if error:
        raise Other


@decided
def exit_matches(self, kind, error, traceback):
    match error:
        case KeyError():
            raise Other


@not_decided
def call_in_the_handler():
    try:
        yield
    except KeyError:
        broken()
        raise


@not_decided
def wraps_the_failure_of_a_call():
    try:
        yield
    except KeyError:
        try:
            int("not a number")
        except ValueError:
            raise Other


@not_decided
def raises_the_failure_of_a_call_later():
    try:
        yield
    except KeyError:
        try:
            broken()
        except Other as error:
            kept = error
        raise kept


@not_decided
def in_finally():
    try:
        yield
    finally:
        if IS_BROKEN:
            raise Other


@not_decided
def in_finally_inside_the_handler():
    try:
        yield
    except KeyError:
        try:
            len("")
        finally:
            raise Other


@not_decided
def anyway():
    with Catcher():
        yield
    raise Other


@not_decided
def for_a_reason_of_its_own():
    state = Catcher()
    state.caught = True
    try:
        yield
    except KeyError:
        pass
    if state.caught:
        raise Other


@not_decided
def flag_set_by_a_closure():
    failed = False

    def fail():
        nonlocal failed
        failed = True

    with contextlib.suppress(KeyError):
        fail()
        yield
    if failed:
        raise Other


@not_decided
def cleanup_has_a_manager_of_its_own():
    try:
        yield
    finally:
        with handler():
            {}["absent"]


@not_decided
def exit_always(self, kind, error, traceback):
    raise Other


@not_decided
def exit_either_way(self, kind, error, traceback):
    if kind is None or IS_BROKEN:
        raise Other


@not_decided
def exit_after_its_branches(self, kind, error, traceback):
    if isinstance(error, KeyboardInterrupt):
        return
    len("") if kind else id("")
    if IS_BROKEN:
        raise Other


@not_decided
def exit_calls(self, kind, error, traceback):
    if kind is not None:
        broken()


@not_decided
def exit_asks_a_function(self, kind, error, traceback):
    if repr(error):
        raise Other


@not_decided
def exit_remembers_a_failed_call(self, kind, error, traceback):
    failed = False
    try:
        int("not a number")
    except ValueError:
        failed = True
    if failed:
        raise Other


@not_decided
def exit_in_finally(self, kind, error, traceback):
    try:
        len("")
    finally:
        if kind is not None:
            raise Other
