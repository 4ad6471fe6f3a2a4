"""The beliefs and goals that a test may give the agents, and `--belief`, which narrows them."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from cdv_bench.agentspeak.parser import parse_formula
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.terms import Struct
from cdv_bench.generate.domains import Choice, Domain, Value

_NEGATED = re.compile(r"\s*not\s+(.*)", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_LAST_ARGUMENT = re.compile(r"([^(]+)\((?:(.*),)?([^,]*)\)")


def declared(beliefs: Mapping[str, Any] | Iterable[str], where: Where) -> dict[str, Domain]:
    """Domains by name. A bare name is held or not; a list is a `Choice`."""
    if not isinstance(beliefs, Mapping):
        beliefs = dict.fromkeys(beliefs, (False, True))
    for name in beliefs:
        try:
            well_formed = isinstance(parse_formula(name.removeprefix("!")), Struct)
        except InputError:
            well_formed = False
        if not well_formed:
            raise InputError(f"{name!r} is not a belief such as bored(1), or a !goal", where)
    return {_squeezed(name): _domain(each) for name, each in beliefs.items()}


def _domain(values: Any) -> Domain:
    if isinstance(values, Domain):
        return values
    return Choice([values] if isinstance(values, Value) else values)


def literal(name: str, value: Value) -> Struct:
    """What the agent is given: the name itself for True, else with the value as a last argument."""
    term = parse_formula(name.removeprefix("!"))
    if value is True:
        return term
    return Struct(term.functor, (*term.args, Struct(value) if isinstance(value, str) else value))


def narrowed(domains: Mapping[str, Domain], text: str) -> dict[str, Domain]:
    """The domains that `bored(1)`, `not bored(*)`, `legs(2)` or `legs=2,3` replace."""
    negated = _NEGATED.fullmatch(text)
    pattern, equals, listed = _squeezed(negated[1] if negated else text).partition("=")
    names = _matching(pattern, domains)
    if not names and not equals and (term := _LAST_ARGUMENT.fullmatch(pattern)):
        names = _matching(f"{term[1]}({term[2]})" if term[2] else term[1], domains)
        equals, listed = "=", term[3]
    if not names:
        raise unknown("belief", pattern, domains)
    if negated and equals:
        raise InputError(f"{text!r}: list the values that you want instead, as NAME=A,B")
    words = listed.split(",") if equals else ["false" if negated else "true"]
    return {name: Choice([_member(name, domains[name], word) for word in words]) for name in names}


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]


def _member(name: str, domain: Domain, word: str) -> Value:
    for each in domain.classes if isinstance(domain, Choice) else ():
        spellings = (str(each), str(int(each))) if isinstance(each, bool) else (str(each),)
        if isinstance(each, Value) and word.casefold() in map(str.casefold, spellings):
            return each
    if _NUMBER.fullmatch(word) and (number := float(word) if "." in word else int(word)) in domain:
        return number
    raise InputError(f"the belief {name} cannot be {word!r}; it is one of {domain}")


def _squeezed(text: str) -> str:
    return "".join(text.split())
