"""What a campaign's tests took from outside, as it is stored.

An input is named `kind:subject`, such as `file:/cell/gains.yaml`, and has a short state, such as
a hash. The kind `unseen` stands for something whose own inputs cannot be watched.
"""

from collections.abc import Mapping

Inputs = dict[str, str]

DATABASE = "campaign.db"  # a folder that holds one holds results, which are no input
UNSEEN = "unseen"
_UNSTEADY = "unsteady"  # the state of an input that was met in two states


def add_inputs(known: Inputs, new: Mapping[str, str]) -> None:
    """Add to `known`, marking an input on which the two disagree."""
    for name, state in new.items():
        known[name] = state if known.get(name, state) == state else _UNSTEADY


def doubt(inputs: Mapping[str, str] | None) -> str | None:
    """Why these inputs cannot show that results still hold, if they cannot."""
    if inputs is None:
        return "they were stored with no record of what the tests read"
    for name, state in inputs.items():
        kind, _, subject = name.partition(":")
        if kind == UNSEEN:
            return f"the tests used {subject}, whose inputs cannot be watched"
        if state == _UNSTEADY:
            return f"{shown(name)} changed while the tests ran"
    return None


def shown(name: str) -> str:
    """An input in a user's words."""
    kind, _, subject = name.partition(":")
    return subject if kind in ("file", "path") else f"the {kind} {subject}"
