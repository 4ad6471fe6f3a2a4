"""Why a condition of the controller's never went the way that some code needed."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cdv_bench.cover.deliveries import LATE, SILENT, STALE, UNKNOWN, Surroundings
from cdv_bench.report.unshown.inputs import InputTally, spoken
from cdv_bench.report.unshown.program import Program, name_of, text_of
from cdv_bench.report.wording import some

_CLOCKS = re.compile(r"now|time|stamp|monotonic|nanoseconds|\bage\b", re.IGNORECASE)
_FOR_NAN = {"isnan": True, "isfinite": False}  # what each gives for a NaN


class Reason(NamedTuple):
    """It `is_proof` if no test of this bench can run the code. Otherwise it is a likely cause."""

    text: str
    is_proof: bool = False


def strongest(reasons: Iterable[Reason | None]) -> Reason | None:
    """Where any one of them would keep the code from running."""
    return max(filter(None, reasons), key=lambda reason: reason.is_proof, default=None)


def weakest(reasons: Iterable[Reason | None]) -> Reason | None:
    """Where the code has several ways in, and each must be barred."""
    listed = list(reasons)
    found = [reason for reason in listed if reason]
    is_barred = found and len(found) == len(listed)
    return min(found, key=lambda reason: reason.is_proof) if is_barred else None


def never(tally: InputTally, *kinds: str) -> str | None:
    """Words for an input that had none of these kinds, such as `gaze cannot be silent`."""
    found = {kind: tally.exposure(kind) for kind in kinds}
    lacked = [kind for kind, exposure in found.items() if exposure.is_unshown]
    if not lacked or any(exposure.status == "happened" for exposure in found.values()):
        return None
    verb = "cannot be" if all(found[kind].status == "cannot" for kind in lacked) else "was never"
    return f"{tally.info.name} {verb} {' or '.join(map(spoken, lacked))}"


class Guards:
    def __init__(self, program: Program, inputs: Mapping[str, InputTally], around: Surroundings):
        self._program, self._inputs, self._around = program, inputs, around
        self._given: set[str] | None = None  # inside a helper, the channels that it was given

    def obstacle(self, test: ast.expr, wanted: bool) -> Reason | None:
        """What keeps `test` from being `wanted`, if anything is seen to."""
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.obstacle(operand, not wanted)
            case ast.BoolOp(op=op, values=values):
                needs_all = isinstance(op, ast.And) == wanted
                reasons = (self.obstacle(value, wanted) for value in values)
                return strongest(reasons) if needs_all else weakest(reasons)
            case ast.Call(args=[value]) if _FOR_NAN.get(name_of(test.func)) is wanted:
                return self._nan(value, only_nan=wanted)
            case ast.Call(args=[ast.GeneratorExp() | ast.Call() as inner]) if name_of(
                test.func
            ) == ("any" if wanted else "all"):
                found = self.obstacle(getattr(inner, "elt", inner), wanted)
                return found and Reason(found.text)
            case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]) if (
                wanted
            ):
                why = "It runs only in a script, and the bench imports this file."
                return Reason(why, self._around.is_whole)
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                is_negated = isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn)
                return self._of_comparison(test, left, op, right, wanted != is_negated)
            case ast.Compare():
                return self._narrow(test)
            case ast.Name() | ast.Attribute() if fixed := self._program.constant(test):
                return _constant(test, fixed) if bool(ast.literal_eval(fixed)) != wanted else None
            case ast.Call() if name_of(test.func) == "wait" and not wanted:
                return self._lacking(test, "a wait that times out", SILENT)
            case ast.Call() if self._given is None:
                return self._of_helper(test, wanted)
        return None

    def word(self, value: ast.expr, words: list[str]) -> Reason | None:
        """Why an expression is never any of these words."""
        wanted = " or ".join(map(repr, words))
        tally = self._certain(value)
        sayable = tally.info.sayable if tally and tally.words is not None else None
        if tally and sayable is not None and not {*words} & {*sayable, *(tally.words or ())}:
            said = f"only {some([*map(repr, sayable)])}" if sayable else "nothing"
            name = tally.info.name
            return Reason(f"It needs {wanted} on {name}, where the bench can say {said}.", True)
        texts = [one for one in self._reaching(value) if one.info.payload == "text"]
        known = {*self._around.spelt, *(w for one in texts for w in one.info.sayable or ())}
        heard = [one.words for one in texts]
        if not texts or any(some_words is None or some_words & {*words} for some_words in heard):
            return None
        # A state that a callback sets is compared with words too, but the controller assigns those.
        if not known.isdisjoint(words) or any(map(self._is_assigned, words)):
            return None
        names = " or ".join(one.info.name for one in texts)
        return Reason(f"It seems to need {wanted} on {names}, which the bench's code never spells.")

    def _of_helper(self, call: ast.Call, wanted: bool) -> Reason | None:
        """A function that only returns a condition is looked into, for this call's arguments."""
        match self._program.definitions.get(name_of(call.func), ()):
            case [ast.FunctionDef(body=[ast.Return(test)] | [ast.Expr(), ast.Return(test)])] if (
                test
            ):
                self._given = {name for arg in call.args for name in self._program.reached_by(arg)}
                found, self._given = self.obstacle(test, wanted), None
                return found and Reason(found.text)
        return None

    def _of_comparison(
        self, test: ast.Compare, left: ast.expr, op: ast.cmpop, right: ast.expr, is_met: bool
    ) -> Reason | None:
        if isinstance(right, ast.Constant) and right.value is None:
            return self._lacking(left, "a missing reading", SILENT) if is_met else None
        if isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn):
            if ast.dump(left) == ast.dump(right):
                return None if is_met else self._nan(left, only_nan=True)
            if isinstance(op, ast.Eq | ast.NotEq) and text_of(left) is not None:
                left, right = right, left
            if words := self._words(right, several=isinstance(op, ast.In | ast.NotIn)):
                return (self.word(left, words) if is_met else None) or self._fixed(left, right)
            return self._fixed(left, right)
        if _CLOCKS.search(ast.unparse(test)):
            kinds = (SILENT, STALE, LATE) if "stamp" in ast.unparse(test) else (SILENT,)
            return self._lacking(test, "a timeout", *kinds)
        return self._narrow(test) or self._fixed(left, right)

    def _words(self, node: ast.expr, several: bool) -> list[str]:
        # A name could be a module's that we do not see, so only a literal is certain.
        items = getattr(node, "elts", []) if several else [node]
        words = [text for item in items if (text := text_of(item)) is not None]
        return words if len(words) == len(items) else []

    def _is_assigned(self, word: str) -> bool:
        parents = self._program.parents
        uses = (parents[use] for use in self._program.mentions.get(word, ()) if text_of(use))
        return any(
            isinstance(use, ast.Assign | ast.AnnAssign | ast.Call | ast.Return) for use in uses
        )

    def _nan(self, value: ast.expr, only_nan: bool) -> Reason | None:
        tally = self._certain(value)
        kinds = [UNKNOWN] if only_nan else [UNKNOWN, "out_of_range"]
        if tally and all(tally.exposure(kind).status == "cannot" for kind in kinds):
            return Reason(f"It needs a NaN, and {never(tally, UNKNOWN)}.", True)
        return self._lacking(value, "a NaN", UNKNOWN)

    def _lacking(self, value: ast.expr, handled: str, *kinds: str) -> Reason | None:
        lacks = [never(tally, *kinds) for tally in self._reaching(value)]
        if not lacks or None in lacks:
            return None
        return Reason(f"It seems to handle {handled}, and {' and '.join(map(str, lacks))}.")

    def _narrow(self, test: ast.Compare) -> Reason | None:
        """A number that never varied, or never came to the limit that it is compared with."""
        match self._reaching(test):
            case [tally] if tally.sound_span:
                (least, most), name = tally.sound_span, tally.info.name
                if least == most:
                    return Reason(f"It compares {name}, which never varied from {least:g}.")
                limits = [self._number(side) for side in (test.left, *test.comparators)]
                given = [limit for limit in limits if limit is not None]
                if given and not any(least <= limit <= most for limit in given):
                    return Reason(f"It compares {name}, which stayed from {least:g} to {most:g}.")
        return None

    def _number(self, node: ast.expr) -> float | None:
        try:
            value = ast.literal_eval(self._program.constant(node) or node)
        except (ValueError, TypeError):
            return None
        return value if isinstance(value, int | float) else None

    def _fixed(self, left: ast.expr, right: ast.expr) -> Reason | None:
        value = self._program.constant(left)
        is_fixed = isinstance(right, ast.Constant) or self._program.constant(right)
        return _constant(left, value) if value and is_fixed else None

    def _reaching(self, node: ast.expr) -> list[InputTally]:
        names = self._program.reached_by(node)
        return [self._inputs[name] for name in sorted(names & (self._given or names))]

    def _certain(self, node: ast.expr) -> InputTally | None:
        """The input whose values are the only ones that an expression can have."""
        found = self._program.carried(node)
        if not (found and found.channel and self._around.is_whole):
            return None
        if found.is_ros and not self.hears_only_channels(found.name):
            return None
        return self._inputs[found.channel]

    def hears_only_channels(self, topic: str) -> bool:
        is_known = self._around.topics_are_known and self._program.shows_its_topics
        return is_known and not self._program.may_publish(topic)


def _constant(name: ast.expr, value: ast.expr) -> Reason:
    return Reason(
        f"{ast.unparse(name)} seems never to vary: it is only set to {ast.unparse(value)}."
    )
