"""What the people and the surroundings can do: the alphabet of abstract tests."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from inspect import iscoroutinefunction, isgeneratorfunction, signature
from itertools import islice, product
from math import prod
from string import Formatter
from typing import NamedTuple

from cdv_bench.core.blame import blaming
from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.generate.domains import Domain, Value
from cdv_bench.generate.draws import Constraint

MAX_CALLS = 100_000  # every one is spelt out and kept in memory
_SHOWN = 80  # characters of an unknown action in its error
_MEANINGLESS_SPACE = re.compile(r"(?<!\d) | (?!\d)")


class Action:
    """An abstract action such as `set_param gaze = {value}`, and how to act it out.

    `values` lists what each placeholder may be, and `draws` what tier 2 chooses each time.
    `perform(stage, **values, **draws)` blocks in simulated time until the action is over.
    `constraints` restrict the draws, and may also read the values and the whole test's draws.
    """

    def __init__(
        self,
        template: str,
        perform: Callable[..., object],
        *,
        values: Mapping[str, Iterable[Value]] | None = None,
        draws: Mapping[str, Domain] | None = None,
        constraints: Sequence[Constraint] = (),
    ) -> None:
        self.template = " ".join(template.split())
        self.perform = perform
        self.where = caller()
        self.values = {name: self._listed(name, listed) for name, listed in (values or {}).items()}
        self.draws = dict(draws or {})
        self.constraints = tuple(constraints)
        self._check_placeholders()
        self._check_signature()
        if prod(map(len, self.values.values())) > MAX_CALLS:
            raise self._error(f"stands for over {MAX_CALLS:,} actions; put wide ranges in draws=")

    def calls(self) -> Iterator["Call"]:
        """The action with each combination of its `values` filled in."""
        for chosen in product(*self.values.values()):
            arguments = dict(zip(self.values, chosen, strict=True))
            with blaming(self.where):
                text = self.template.format(**arguments)
            yield Call(text, self, arguments)

    def _listed(self, name: str, values: Iterable[Value]) -> tuple[Value, ...]:
        ordered = isinstance(values, Iterable) and not isinstance(values, str | set | frozenset)
        if not ordered or not (listed := tuple(islice(values, MAX_CALLS + 1))):
            raise self._error(f"needs a list of values for {name!r}; a Range belongs in draws=")
        return listed

    def _check_placeholders(self) -> None:
        try:
            named = {name for _, name, _, _ in Formatter().parse(self.template) if name is not None}
        except ValueError as error:
            raise self._error(f"is not a template: {error}") from None
        if not self.template or "#" in self.template:
            raise self._error("must not be empty or hold a '#', which starts a comment")
        if named != set(self.values):
            raise self._error(f"has placeholders {sorted(named)}, but values= {list(self.values)}")
        if twice := sorted(named.intersection(self.draws)):
            raise self._error(f"has {twice[0]!r} both as a value and as a draw")

    def _check_signature(self) -> None:
        if iscoroutinefunction(self.perform) or isgeneratorfunction(self.perform):
            raise self._error("needs a plain function, which blocks with stage.sleep")
        try:
            signature(self.perform).bind(None, **self.values, **self.draws)
        except TypeError as error:
            wanted = ", ".join(["stage", *self.values, *self.draws])
            raise self._error(f"needs a function of ({wanted}): {error}") from None

    def _error(self, cause: str) -> InputError:
        return InputError(f"the action {self.template!r} {cause}", self.where)


class Call(NamedTuple):
    """An action with its placeholders filled in: one line of an abstract test."""

    text: str
    action: Action
    arguments: Mapping[str, Value]

    def perform(self, stage: object, draws: Mapping[str, Value]) -> None:
        self.action.perform(stage, **self.arguments, **draws)


class Alphabet:
    """A bench's actions, found by their text. Letter case and spacing carry no meaning."""

    def __init__(self, actions: Iterable[Action]) -> None:
        self.actions = tuple(actions)
        self._by_key: dict[str, Call] = {}
        for call in (call for action in self.actions for call in action.calls()):
            if self._by_key.setdefault(_key(call.text), call) is not call:
                raise InputError(f"the action {call.text!r} is declared twice", call.action.where)
        self.calls = {call.text: call for call in self._by_key.values()}

    def resolve(self, text: str, where: Where | None = None) -> Call:
        call = self.calls.get(text) or self._by_key.get(_key(text))
        if call is None:
            raise unknown("action", " ".join(text.split())[:_SHOWN], self.calls, where)
        return call

    def matching(self, pattern: str, where: Where | None = None) -> list[str]:
        """The texts that a text, a template or a pattern with `*` stands for; never none."""
        wanted = _key(pattern)
        texts = [
            call.text
            for key, call in self._by_key.items()
            if wanted in (key, _key(call.action.template)) or fnmatchcase(key, wanted)
        ]
        return texts or [self.resolve(pattern, where).text]


def _key(text: str) -> str:
    return _MEANINGLESS_SPACE.sub("", " ".join(text.casefold().split()))
