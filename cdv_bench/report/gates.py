"""What a campaign had to try and did not. Finding no failure is no pass without it."""

from collections.abc import Iterator
from functools import cached_property

from cdv_bench.report.tally import RequirementTally, Tally
from cdv_bench.report.wording import counted, some
from cdv_bench.store.description import Description
from cdv_bench.store.header import Header

# The others (`replay`, `shrink`, `script`...) are asked about given tests, not about the bench.
_MUST_DECIDE = ("run", "estimate", "search", "check", "monitor", "merge")
_MOST_NAMED = 20
_MOST_IN_VERDICT = 3  # it is one line; the table of requirements has the rest


class Gates:
    """`failures` are reasons to exit with 1 and `gaps` with 3, each by the name of its gate.

    A campaign that was interrupted has neither, since its other tests are still to come.
    """

    def __init__(
        self, header: Header, description: Description, tally: Tally, finished: bool
    ) -> None:
        self._header, self._tally, self._finished = header, tally, finished
        self._recorded = not description.simulated
        self._whole = header.whole_suite and finished
        self._requirements = list(tally.requirements.values())

    def debt(self, requirement: RequirementTally) -> str | None:
        """Why this campaign fails for what it left undecided of a requirement, if it does."""
        info = requirement.info
        if not self._finished or requirement.exercised:
            return None
        if self._whole and not info.waived:
            return f"No test of the whole suite passed or failed {requirement.unexercised}."
        if requirement.decided or self._tally.statuses["error"]:
            return None
        if info.id in self._header.options.get("--requirement", ()):
            return f"No test passed or failed {info.id}, which the search was for."
        if self._recorded and requirement.counts["inconclusive"]:
            name, why = next(iter(requirement.warnings.items()), ("", ""))
            example = f" In {name}: {why.rstrip('.')}." if why else ""
            return f"{info.id} was inconclusive, and no recording passed or failed it.{example}"
        return None

    @cached_property
    def debts(self) -> list[str]:
        return list(filter(None, map(self.debt, self._requirements)))

    @cached_property
    def failures(self) -> dict[str, str]:
        """Those that are not one requirement's debt."""
        words = (self._about_word(word) for word in self._unheard if self._is_misspelt(word))
        found = {"decided": self._silence(), "words": " ".join(words)}
        return {gate: text for gate, text in found.items() if text and self._finished}

    @cached_property
    def gaps(self) -> dict[str, str]:
        lacking = [f"{i}/{total}" for i, total in self._header.lacking_shards(_MOST_NAMED)]
        found = {
            "shards": f"This merge lacks shard {', '.join(lacking)}." if lacking else "",
            "duration": self._about_duration() if self._whole else "",
        }
        return {gate: text for gate, text in found.items() if text and self._finished}

    @property
    def reservations(self) -> list[str]:
        """What keeps a campaign that found no failure from being called passed."""
        left_out = self._header.options.get("--leave-out", ())
        unexercised = sum(
            not (tally.exercised or tally.info.waived or tally.info.id in left_out)
            for tally in self._requirements
        )
        counts = [
            (unexercised, "requirement", "not exercised"),
            (len(self._tally.always_cut), "action", "always cut short"),
            (len(self._unheard), "event value", "never seen"),
            (self._tally.cut_off, "test", "cut short"),
            (self._tally.partly_read, "recording", "cut off"),
        ]
        found = [f"{counted(number, noun)} {state}" for number, noun, state in counts if number]
        doubted = [tally for tally in self._requirements if tally.reservation]
        found += [f"{tally.info.id} {tally.reservation}" for tally in doubted[:_MOST_IN_VERDICT]]
        if more := len(doubted[_MOST_IN_VERDICT:]):
            found.append(f"{counted(more, 'more requirement')} in doubt")
        return found

    def cautions(self) -> Iterator[str]:
        """What was left untried, where that does not decide the exit code."""
        if not self._whole and (text := self._about_duration()):
            yield text
        excused = [t for t in self._requirements if not t.exercised and not self.debt(t)]
        if listed := [t.info.id for t in excused if not t.info.waived and not t.decided]:
            yield f"No test passed or failed {some(listed, _MOST_NAMED)}."
        for tally in excused:
            if reason := tally.info.waived:
                yield f"No test passed or failed {tally.unexercised}. It is waived: {reason}"
            elif tally.decided:
                yield f"No test passed or failed {tally.unexercised}."
        yield from (self._about_word(word) for word in self._unheard if not self._is_misspelt(word))

    def _silence(self) -> str:
        # Errors, gaps and debts each say more about why nothing was decided.
        explained = self._tally.statuses["error"] or self.gaps or self.debts
        if explained or self._header.command not in _MUST_DECIDE or not self._requirements:
            return ""
        if any(tally.decided for tally in self._requirements):
            return ""
        return "No test passed or failed any requirement, so nothing was verified."

    def _about_duration(self) -> str:
        if not (actions := self._tally.always_cut):
            return ""
        return (
            f"The bench's duration ran out before {some([*map(repr, actions)], _MOST_NAMED)} "
            "could end, in every test that had it. Raise Bench(duration=...)."
        )

    @property
    def _unheard(self) -> dict[str, str]:
        return self._tally.unheard or {}

    def _is_misspelt(self, word: str) -> bool:
        """A sample may just have missed a value, unless it had one that is much like it."""
        return self._whole or (self._finished and bool(self._unheard[word]))

    def _about_word(self, word: str) -> str:
        guess = f" Did you mean {near!r}?" if (near := self._unheard[word]) else ""
        advice = "If it is spelt right, list that channel's texts in Bench(words=...)."
        return f"No test had {word}.{guess} {advice}"
