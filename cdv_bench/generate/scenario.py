"""Tier 2's product: an abstract test with every concrete value, and its JSON file."""

import json
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.generate.domains import Value

FORMAT = 1
MAX_STEPS = 10_000  # far more than a test can act out, so that a runaway is refused quickly
_NAME = re.compile(r"[^./\\\x00-\x1f\ud800-\udfff][^/\\\x00-\x1f\ud800-\udfff]*")
_NAME_BYTES = 200  # leaves room for a suffix within a file name's 255
_GAP = re.compile(r"[\s,:]*")


def check_name(name: str) -> str:
    """A test's name becomes a file's name in the results folder, so it must stay inside it."""
    if not _NAME.fullmatch(name) or len(name.encode()) > _NAME_BYTES:
        rule = f"1 to {_NAME_BYTES} bytes, with no slash, control character or leading dot"
        raise ValueError(f"a test's name is {rule}")
    return name


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Setup(_Model):
    """What a scenario runs on. `speed` paces a `process` controller; `settings` are `--set`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    bench: str
    controller: str | None = None
    world: str = "mujoco"
    attach: str | None = None
    speed: PositiveFloat | None = None
    settings: dict[str, str] = Field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((self.bench, self.controller, self.world, self.attach))

    def options(self, simulated: bool = True) -> list[str]:
        """The words of a command line that choose all this but the bench."""
        chosen = self.model_dump(exclude={"bench", "settings"}, exclude_none=True)
        pairs = [(f"--{name}", str(value)) for name, value in chosen.items() if simulated]
        pairs += [("--set", f"{key}={value}") for key, value in self.settings.items()]
        return [word for pair in pairs for word in pair]


class Step(_Model):
    """One action and the values drawn for it."""

    action: str
    draws: dict[str, Value] = Field(default_factory=dict)


class Scenario(_Model):
    """One concrete test. `origin` and `beliefs` only say where its actions came from."""

    format: int = FORMAT
    name: Annotated[str, AfterValidator(check_name)]
    seed: int = 0
    setup: Setup
    origin: str = "file"
    beliefs: dict[str, Value] = Field(default_factory=dict)
    draws: dict[str, Value] = Field(default_factory=dict)
    steps: list[Step] = Field(max_length=MAX_STEPS)

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(step.action for step in self.steps)

    @property
    def content(self) -> Hashable:
        """Equal for scenarios with the same actions and values, whatever their names and seeds."""
        steps = ((step.action, *step.draws.items()) for step in self.steps)
        return (*self.draws.items(), *steps)

    def drawn(self, step: int, name: str) -> Value:
        """A value of one step, or of the whole test for step -1."""
        return (self.draws if step < 0 else self.steps[step].draws)[name]

    def but(self, **changes: object) -> "Scenario":
        """A copy with some fields replaced. Pass edited values through `Space.repair`."""
        return self.model_copy(update=changes)

    def to_text(self) -> str:
        """JSON with one step a line, so that it reads, edits and diffs like the abstract test."""
        fields = self.model_dump()
        steps = ",".join(f"\n    {_json(step)}" for step in fields.pop("steps"))
        head = "".join(f"  {_json(name)}: {_json(value)},\n" for name, value in fields.items())
        return f'{{\n{head}  "steps": [{steps}\n  ]\n}}\n'

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.to_text(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> "Scenario":
        """Read a file. `Space.check` then holds its values against the bench."""
        data = read_json(path)
        _check_format(data, path)
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _explain(error, path) from None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_format(data: object, path: str | Path) -> None:
    if not isinstance(data, dict) or "format" not in data:
        raise InputError(f'is not a scenario: it lacks "format": {FORMAT}', Where(path))
    if type(data["format"]) not in (int, float) or not data["format"] >= 1:
        raise InputError(f"format: should be the number {FORMAT}", line_of(path, "format"))
    if data["format"] > FORMAT:
        cause = f"has format {data['format']}, newer than this cdv_bench reads ({FORMAT}); upgrade"
        raise InputError(cause, line_of(path, "format"))
    if "steps" not in data:
        raise InputError('is not a scenario: it has no "steps"', Where(path))


def _explain(error: ValidationError, path: str | Path) -> InputError:
    first = error.errors()[0]
    place, cause = first["loc"], first["msg"].removeprefix("Value error, ")
    if len(place) > 2 and place[-3] in ("draws", "beliefs"):
        place, cause = place[:-1], "should be a finite number, text, true or false"
    return InputError(f"{'.'.join(map(str, place))}: {cause}", line_of(path, *place))


def read_json(path: str | Path) -> object:
    try:
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON: {error.msg} (column {error.colno})"
        raise InputError(cause, Where(path, error.lineno)) from None
    except RecursionError:
        raise InputError("is nested too deeply", Where(path)) from None
    except ValueError as error:
        raise InputError(str(error), Where(path)) from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"gives {key!r} twice in one object")
        members[key] = value
    return members


def line_of(path: str | Path, *keys: str | int) -> Where:
    """Where a valid JSON file has the value at these keys, or its nearest container."""
    text = read_text(path)
    offset = _skip(text, 0)
    for key in keys:
        if (member := _members(text, offset).get(key)) is None:
            break
        offset = member
    return Where(path, text.count("\n", 0, offset) + 1)


def _members(text: str, start: int) -> dict[str | int, int]:
    """The offset of each value in the object or array at `start`."""
    members: dict[str | int, int] = {}
    decode = json.JSONDecoder().raw_decode
    offset = _skip(text, start + 1)
    while text[start] in "[{" and text[offset] not in "]}":
        key, end = decode(text, offset) if text[start] == "{" else (len(members), offset)
        members[key] = offset = _skip(text, end)
        offset = _skip(text, decode(text, offset)[1])
    return members


def _skip(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset
