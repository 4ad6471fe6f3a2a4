"""What a campaign set out to do. It is stored first, and a resumed campaign must match it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel

from cdv_bench.generate.scenario import Setup
from cdv_bench.store.provenance import Provenance


class Header(BaseModel):
    """
    command: `run`, `replay`, `shrink`, `search`, `mutate`, `check`, `merge`...
    generator: where the tests come from: a generator's name, `abstract`, `bags`...
    planned: how many tests this folder will hold. None if results choose the later tests.
    whole_suite: whether they are the bench's whole suite, which must exercise every requirement.
    shard: (I, N), if they are one slice.
    merged_shards: in a merge, the (I, N) that it holds of each sharded run.
    sharded_suites: those runs, or this shard's own, whose shards together are the whole suite.
    options: whatever else decides the results, by the name of its option.
    sources: a hash of each file of the bench and the controller.
    provenance: when its tests ran and on what: one for each part of a merge, and each resume.
    """

    command: str
    setup: Setup
    generator: str
    seed: int = 0
    planned: int | None = None
    whole_suite: bool = False
    shard: tuple[int, int] | None = None
    merged_shards: dict[str, list[tuple[int, int]]] = {}
    sharded_suites: list[str] = []
    fail_under: float | None = None
    options: dict[str, Any] = {}
    sources: dict[str, str] = {}
    provenance: list[Provenance] = []

    @property
    def run(self) -> str:
        """The same for all the shards of one campaign."""
        return self.model_dump_json(include={"generator", "seed", "options"})

    def lacking_shards(self, most: int) -> list[tuple[int, int]]:
        """The first `most` of the shards that a merge needs to complete its runs."""
        lacking = (shard for held in self.merged_shards.values() for shard in lacking_from(held))
        return list(islice(lacking, most))

    def identity(self) -> dict[str, object]:
        """Everything that decides the results, by the name that a user knows it by."""
        setup = self.setup.model_dump(mode="json")
        settings = {f"--set {key}": value for key, value in setup.pop("settings").items()}
        chosen = self.model_dump(mode="json", include={"command", "generator", "seed", "shard"})
        return chosen | setup | settings | self.options


def lacking_from(held: Collection[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The other shards of a run. If it was split in several ways, of the nearest to complete."""
    counts = Counter(total for _, total in held)
    total = min(counts, key=lambda total: total - counts[total])
    return ((index, total) for index in range(1, total + 1) if (index, total) not in held)


def differences(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    """One phrase for each name whose value is not the same."""
    return [
        f"{name} was {_shown(before.get(name))} and is now {_shown(after.get(name))}"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]


def _shown(value: object) -> str:
    return "not given" if value is None else repr(value)
