"""What a campaign set out to do. It is stored first, and a resumed campaign must match it."""

from typing import Any

from pydantic import BaseModel

from cdv_bench.generate.scenario import Setup


class Header(BaseModel):
    """
    command: `run`, `replay`, `shrink`, `search`, `mutate`, `check`, `merge`...
    generator: where the tests come from: a generator's name, `abstract`, `bags`...
    planned: how many tests this folder will hold, if that is known beforehand.
    whole_suite: whether they are the bench's whole suite, which must exercise every requirement.
    shard: (I, N), if they are one slice.
    merged_shards: in a merge, the (I, N) that it holds of each sharded run.
    options: whatever else decides the results, by the name of its option.
    sources: a hash of each file of the bench and the controller.
    """

    command: str
    setup: Setup
    generator: str
    seed: int = 0
    planned: int | None = None
    whole_suite: bool = False
    shard: tuple[int, int] | None = None
    merged_shards: dict[str, list[tuple[int, int]]] = {}
    fail_under: float | None = None
    options: dict[str, Any] = {}
    sources: dict[str, str] = {}

    @property
    def run(self) -> str:
        """The same for all the shards of one campaign."""
        return self.model_dump_json(include={"generator", "seed", "options"})

    def identity(self) -> dict[str, Any]:
        """Everything that decides the results, by the name that a user knows it by."""
        setup = self.setup.model_dump(mode="json")
        settings = {f"--set {key}": value for key, value in setup.pop("settings").items()}
        chosen = self.model_dump(mode="json", include={"command", "generator", "seed", "shard"})
        return chosen | setup | settings | self.options


def differences(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """One phrase for each name whose value is not the same."""
    return [
        f"{name} was {_shown(before.get(name))} and is now {_shown(after.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def _shown(value: Any) -> str:
    return "not given" if value is None else repr(value)
