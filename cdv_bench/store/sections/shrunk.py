"""What is stored of a shrunk failure: the section `shrunk` is a list of these."""

from pydantic import BaseModel

from cdv_bench.store.store import Store

SECTION = "shrunk"


class Shrunk(BaseModel):
    """`requirement` is an id, or the kind of an error. `file` is relative to the results folder.

    `key` is a hash of the scenario in that file, which tells whether it has been edited.
    """

    test: str
    requirement: str
    cause: str
    file: str
    digest: str
    story: list[str]
    actions_before: int
    actions_after: int
    simulations: int
    key: str = ""


def shrunk_in(store: Store) -> list[Shrunk]:
    return [Shrunk.model_validate(entry) for entry in store.section(SECTION) or []]


def shrunk_file(test: str, others: list[Shrunk]) -> str:
    """A test that fails in several ways is shrunk once for each."""
    number = 1 + sum(other.test == test for other in others)
    return f"failures/{test}{f'.{number}' if number > 1 else ''}.shrunk.json"
