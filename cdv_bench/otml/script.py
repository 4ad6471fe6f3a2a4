"""An OTML file, read."""

from pathlib import Path
from typing import NamedTuple

from cdv_bench.core.errors import Where
from cdv_bench.core.xml_file import Node, read_xml
from cdv_bench.otml import constraints
from cdv_bench.otml.elements import SYSTEM, amount, check, system_of
from cdv_bench.terms.syntax import TermParser
from cdv_bench.terms.terms import Struct, Term, Var, show
from cdv_bench.terms.unify import match

DEFAULT_TIMEOUT = 5.0
MAX_PARALLEL = 200
TO, FROM = "toFac", "fromFac"
ARITIES = {
    "oaa_Solve": (2,),
    "oaa_AddData": (2,),
    "oaa_RemoveData": (2,),
    "oaa_ReplaceData": (2, 3),
    "oaa_LoadData": (2,),
    "oaa_SaveData": (2,),
    "oaa_AddTrigger": (4,),
    "oaa_RemoveTrigger": (4,),
}


class Send(NamedTuple):
    term: Struct
    where: Where


class Prompt(NamedTuple):
    message: str
    where: Where


class Pattern(NamedTuple):
    direction: str
    term: Term
    constraints: list[constraints.Constraint]
    where: Where

    def objection(self, term: Term) -> str | None:
        """Why an event's term does not match: the constraint that it breaks, or else ''."""
        if (bindings := match(self.term, term)) is None:
            return ""
        return next((str(rule) for rule in self.constraints if not rule.holds(bindings)), None)

    def __str__(self) -> str:
        conditions = " and ".join(map(str, self.constraints))
        return f"{self.direction} {show(self.term)}" + (conditions and f" where {conditions}")


class Expect(NamedTuple):
    """One pattern, or those of a `<parallel>`. Each needs its own event within `timeout` s."""

    patterns: list[Pattern]
    timeout: float
    where: Where


Step = Send | Expect | Prompt


class Script(NamedTuple):
    path: Path
    steps: list[Step]
    system: dict[str, str]


def read_script(path: Path) -> Script:
    root = read_xml(path)
    if root.tag != "testcase":
        raise root.error("is not <testcase>, with which an OTML file begins")
    check(root, ("timeout", *SYSTEM), ("send", TO, FROM, "parallel", "prompt"))
    timeout = amount(root, "timeout", DEFAULT_TIMEOUT)
    return Script(path, [_step(node, timeout) for node in root.all("*")], system_of(root))


def _step(node: Node, timeout: float) -> Step:
    if node.tag == "send":
        return _send(node)
    if node.tag == "prompt":
        check(node, ("message",), text=True)
        if (node.text or "").strip() and "message" in node.attrib:
            raise node.error("takes text or a message attribute, not both")
        return Prompt(node.value("message", node.value(None, "")), node.where)
    if node.tag != "parallel":
        return Expect([_pattern(node)], amount(node, "timeout", timeout), node.where)
    check(node, ("timeout",), (TO, FROM))
    if len(node) > MAX_PARALLEL:
        raise node.error(f"has more than the limit of {MAX_PARALLEL} patterns")
    longest = max(amount(element, "timeout", timeout) for element in (node, *node.all("*")))
    return Expect([_pattern(child) for child in node.all("*")], longest, node.where)


def _send(node: Node) -> Send:
    check(node, text=True)
    term = _term(node, {})
    if type(term) is not Struct:
        raise node.error(f"needs an event such as name(Value), not {show(term)[:80]}")
    if len(term.args) not in ARITIES.get(term.functor, (len(term.args),)):
        raise node.error(f"{term.functor} takes {ARITIES[term.functor][0]} arguments")
    return Send(term, node.where)


def _pattern(node: Node) -> Pattern:
    check(node, ("timeout",), constraints.NAMES, text=True)
    variables: dict[str, Var] = {}
    term = _term(node, variables)
    conditions = [constraints.read_constraint(child, variables) for child in node.all("*")]
    return Pattern(node.tag, term, conditions, node.where)


def _term(node: Node, variables: dict[str, Var]) -> Term:
    node.value()  # refuses an empty element
    return _Parser(node.text or "", node.where, variables).whole()


class _Parser(TermParser):
    """As in the manual's example of a long term, the end of a line may stand for a comma."""

    def accept(self, *texts: str) -> str:
        before, token = self.tokens[self.position - 1], self.token
        is_new_line = token.line > before.line + before.text.count("\n")
        if texts == (",",) and is_new_line and token.kind not in ("symbol", "end"):
            return ","
        return super().accept(*texts)
