"""The two sorts of row: a `Kind` describes a value, and a `Row` describes some calls.

Each field is a key of the TOML form, and `docs/libraries.md` explains them to users. Wherever a
row has several names, it may give a list or one string with spaces between them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Names = frozenset[str]
# Arguments, by position ("0") or keyword. "*" is every argument. A method's receiver is none.
Slots = frozenset[str]
KindName = str

# A `buffer` may export memory, and `memory` is known to. A `lazy` value is good for nothing but
# being run. `work` goes on alongside the code that started it. A `model` is what an ORM has loaded.
Trait = Literal[
    "archive",
    "array",
    "buffer",
    "callable",
    "descriptor",
    "iterable",
    "lazy",
    "mapping",
    "memory",
    "model",
    "path",
    "stream",
    "work",
]
Role = Literal[
    # Control
    "never_returns",
    "swallows",  # a manager that may end an exception
    "expects_failure",  # what it runs or encloses is meant to raise
    "fails",  # it raises in practice, and not only in principle
    "fails_on_arguments",  # and only for a bad path or value, so mostly for one from the caller
    "fails_seldom",  # and so rarely that it counts only before a handover
    "tries_path",  # afterwards the function knows whether the path is good
    "serves",  # a class that keeps what it opens is mostly a service, made once in a process
    "locks_file",  # until the file is closed, which may be meant to happen at exit
    "frees_descriptor",  # the number that is its first argument, for a new descriptor to take
    "parses",  # it fails too, if it is given text from outside
    "lists_files",  # which are then there to be opened
    "gives_text",  # from outside the program
    "awaitable",  # the call does nothing until it is awaited
    "waits",  # afterwards, any work that was started may have finished
    # Decorators and base classes
    "makes_manager",  # of a generator, which is then always resumed
    "makes_property",
    "makes_record",  # the constructor keeps each field
    "plain_base",  # it ends nothing that a subclass stores
    "caches",
    "keeps_function",  # the decorated function still does what its body says
    "transparent",  # and it runs no code around a call
    # Values
    "closing",  # a manager that calls `close()` on its argument
    "enters",  # it enters its argument, which then ends with the receiver
    "copies_items",  # the result is a container of its arguments' items
    "flattens",  # it iterates over the items of its argument, too
    "registers",  # what it `keeps` is used for as long as the process lives
    "takes_away",  # its argument is no longer the caller's to end, and is no leak
    "makes_mapping",
    "makes_collection",  # whose `add` or `put` keeps the argument
    "makes_absolute_path",
    "lazy_field",  # of a model: its session loads it at the first read. Only the first row counts
    "selects",  # a query for the model that is its argument
    "prints",  # to standard output, unless it is given a `file`
    "plain_file",  # it gives an `io` object, whose `__exit__` only calls `close()`
    "only_computes",  # it changes no container
    "elementwise",  # on arrays, fusion can do it block by block
    "generic",  # with a subscript, it is a type
    # For watching
    "container_class",  # a watched kind of container; a call of it makes a new one
    "makes_list",  # a new one
    "immutable",  # no loop over its result can be harmed
    "steps_through",  # an iterator or view whose container a watched loop finds by itself
    "reads_lazily",  # an iterator that has to be given watched loops to read from
    "changes_receiver",  # it may add, remove or move items
    "appends",  # at the end, which harms no loop over a list
    "adds_in_place",  # `+=` or `*=` on one of these can harm a loop
    "keeps_items",  # the result has all of its argument's items, in some order
    "watch_mark",  # it returns its last argument, or something that acts like it
    "compiles",  # a JIT, which cannot follow a call into our runtime
    "reads_locals",  # it gives other code the caller's variables
]
# What a call gives, for a region's verdict. Any but "calls back" says that it keeps no array.
Result = Literal[
    "scalar",  # holds no array
    "range",
    "numbers",  # a list of them
    "array",
    "arithmetic",  # an array exactly when some argument is one
    "ufunc",  # the same, and it makes an array of a list
    "reduction",  # a scalar, unless it is given an axis
    "arguments",  # holds what its arguments hold
    "container",  # the same, and can be added to
    "stores",  # puts its arguments in the receiver
    "calls back",
    "constant",  # an attribute that holds no array
    "view",  # an attribute that shares the memory of its array
]


@dataclass(frozen=True, eq=False)
class Kind:
    """A resource, or a value that depends on one.

    Syntax counts as its special method, so a `for` loop is `__iter__`. An index is `[]`, a slice
    `[:]`, and any arithmetic `+`.
    """

    name: KindName  # `package.anything`; those without a dot are in `python.toml`
    noun: str = "resource"  # for messages only
    like: KindName = ""  # gives every field that this row leaves out, and its methods' rows
    traits: frozenset[Trait] = frozenset()

    # How it ends
    ends: Names = frozenset({"close"})  # each of these methods ends it
    awaited_ends: Names = frozenset()  # those of them that do nothing unless awaited
    with_ends: bool = True  # false where `with` commits or unlocks, and leaves it usable
    must_end: bool = True  # false where to drop it is no leak
    must_end_given: str = ""  # and so it is, unless this dotted name was among the arguments
    starts_idle: bool = False  # it holds nothing until a method in `needs` or `failing` is called
    discharges: Names = frozenset()  # after one of these methods or attributes, it is none either
    # What `check --fix` may do. With "finally" it may call a method in `ends` after a failure. With
    # the others, that may be called twice, and is all that `with`, or `closing`, would do.
    # "only with" is for a `with` that does less than that after a failure.
    fix: Literal["", "finally", "with", "only with", "closing"] = ""
    hasty_ending: str = ""  # where to end it waits for its work, the call that does not
    collector_ends: bool = False  # to drop it ends what was made from it, and what it owns
    acquires: Names = frozenset()  # for a lock: it has to be ended only after one of these
    detaches: Names = frozenset()  # afterwards it no longer ends what it held
    settles: Names = frozenset()  # afterwards what was made from it no longer needs it
    unwinds: Names = frozenset()  # these end what was made from it, and leave it usable
    revives: Names = frozenset()  # these make it usable again

    # What needs it
    needs: Names = frozenset()  # methods that fail once it has ended; "*" for all but `valid`
    valid: Names = frozenset()
    failing: Names = frozenset()  # methods that raise in practice, though it is open
    failing_seldom: Names = frozenset()  # those of them that count only before a handover
    usual: Mapping[str, str] = field(default_factory=dict)  # what these members nearly always give
    guessed: bool = False  # `needs` is only likely, so a finding is a warning
    enters: KindName = ""  # what `as` binds, if that is not the value itself
    # The results of methods, and the attributes, that still need it. "*" is any other attribute,
    # "data" an attribute that needs it only to be read, and "[kind]" several of that kind.
    gives: Mapping[str, KindName] = field(default_factory=dict)
    attributes: Mapping[str, KindName] = field(default_factory=dict)
    # When it is still worth returning once it has ended, as a record of the work done.
    useful_ended: Literal["never", "once read", "if untouched", "after its block", "always"] = (
        "never"
    )

    def ends_with(self, method: str) -> bool:
        return method in self.ends or (self.with_ends and method in ("__exit__", "__aexit__"))

    def is_guess(self, method: str) -> bool:
        """What is listed beside "*" is known to fail, even where the rest is guessed."""
        return self.guessed and not (method in self.needs and "*" in self.needs)

    def needs_for(self, method: str) -> bool:
        if method in self.needs or "*" not in self.needs:
            return method in self.needs
        is_question = method.startswith(("is_", "has_", "was_"))
        return not (is_question or method in self.valid or method in self.ends or method in _ASKING)


# Whatever the resource, these ask about it or end it again.
_ASKING = frozenset(
    {"close", "aclose", "closed", "wait_closed", "__exit__", "__aexit__", "__repr__", "__str__"}
)


@dataclass(frozen=True, eq=False)
class Row:
    """Facts about some functions, classes or methods. Several rows may name the same one.

    A name is dotted. `module.*` is all of a module, `KIND.method` a method of a kind, `.method`
    a method of anything, and `name()` the function that `name` returns.
    """

    names: Names
    objects_only: bool = False  # its `.method` names do not stand for functions of modules
    # It holds only if each of these arguments is given and may have this truth, or if none is.
    when: Mapping[str, bool] = field(default_factory=dict)
    unless: Mapping[str, bool] = field(default_factory=dict)
    roles: frozenset[Role] = frozenset()
    raises: str = ""  # the builtin exception with which it `fails`, if there is just one

    # The result is a new value of this kind, as is whatever is annotated with the name.
    opens: KindName = ""
    opens_each: tuple[KindName, ...] = ()  # for a tuple; "data" marks its other parts

    result: Result | None = None

    # What it does with arguments
    trait: Trait | None = None  # the rest holds only for an argument that has this trait
    suffix: str = ""  # and only for a file whose name is seen to end so
    reads: Slots = frozenset()  # needs it now
    wraps: Slots = frozenset()  # the result, of kind `gives` or else `opens`, needs it later
    gives: KindName = ""
    owns: Slots = frozenset()  # takes it over: to end the result is to end it
    ends: Slots = frozenset()  # ends it now
    keeps: Slots = frozenset()  # stores it in the receiver, or else for good
    removes: Slots = frozenset()  # undoes that
    returns: Slots = frozenset()  # the result is that argument
    creates: Slots = frozenset()  # makes this path exist
    writes_by_mode: bool = False  # so does the path that it reads, unless its mode starts with "r"
    ignores: Slots = frozenset()  # needs nothing of it
    # It changes the container that is its first argument: in "any" way, as "item" syntax does, or
    # by the operation of this name, which `rt.rearranging_by` knows.
    rearranges: str = ""
    special: str = ""  # it calls this special method of its first argument

    # It calls this argument later, with the arguments after it or else those in `packed`.
    runs: Slots = frozenset()
    packed: Slots = frozenset()
    maps: bool = False  # once for each item of those arguments
    later: Literal["task", "thread", "callback", "function", "coroutine", "iterator"] = "task"


def covers(slots: Slots, slot: int | str | None) -> bool:
    """Whether an argument is among some slots. None is one whose place is hidden by unpacking."""
    return "*" in slots or str(slot) in slots
