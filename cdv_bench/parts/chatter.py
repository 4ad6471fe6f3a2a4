"""What a person says out of turn."""

from collections.abc import Sequence
from functools import partial

from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError
from cdv_bench.generate.domains import Domain, Range, Sometimes
from cdv_bench.parts.amounts import amount_text, most_of
from cdv_bench.parts.faults import word_list
from cdv_bench.parts.people import Person
from cdv_bench.sim.part import Amount, Part
from cdv_bench.sim.stage import Stage

_MOST_REMARKS = 20  # each has two draws, and a scenario should stay readable


class Chatter(Part[None]):
    """A `person` says one of the `words` out of turn, up to `remarks` times in a test.

    Each remark is made with a `chance`, `at` a time in seconds, whatever else they are doing. Its
    draws are `MODEL.remark1`, which is a word or False, and `MODEL.remark1.at`, and so on. Like
    all that they say, it is a `said` event, and goes through their voice's faults.
    """

    def __init__(
        self,
        person: Person,
        words: Sequence[str],
        *,
        remarks: int = 2,
        chance: float = 0.2,
        at: Amount = Range(0.0, 10.0),  # noqa: B008
    ) -> None:
        if not (isinstance(person, Person) and person.voice):
            raise InputError("Chatter needs a Person who has a voice=", self.where)
        if not (isinstance(remarks, int) and 1 <= remarks <= _MOST_REMARKS):
            raise InputError(f"remarks= is a count from 1 to {_MOST_REMARKS}", self.where)
        most_of(at)
        self.person, self.words, self.at = person, word_list(words), at
        self._keys = [f"{person.model}.remark{number + 1}" for number in range(remarks)]
        self.draws = dict.fromkeys(self._keys, Sometimes(self.words, chance))
        if isinstance(at, Domain):
            self.draws |= {f"{key}.at": at for key in self._keys}
        self.assumptions = [
            f"Out of turn, {person.model} says only {list(words)}: at most {remarks} times, at "
            f"{amount_text(at)} s."
        ]

    def start(self, stage: Stage) -> None:
        actor = stage[self.person]
        for key in self._keys:
            if (word := stage.draws[key]) is not False:
                at = nanos(stage.draws.get(f"{key}.at", self.at))
                stage.clock.call_at(at, partial(actor.speak, word))
