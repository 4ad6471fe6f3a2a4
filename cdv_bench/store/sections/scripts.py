"""The section `scripts`: by the name of each test, how the scripts in it fared."""

from typing import Literal

from pydantic import BaseModel, TypeAdapter

SECTION = "scripts"


class ScriptRun(BaseModel):
    """One run of one script. `where` is the file and line of the step that it stopped at."""

    name: str
    outcome: Literal["passed", "failure", "error"] = "error"
    where: str = ""
    message: str = "the test ended before this step did"
    details: list[str] = []
    seconds: float = 0.0


def script_runs(content: object) -> dict[str, list[ScriptRun]]:
    """Of a stored section, which may be missing."""
    return TypeAdapter(dict[str, list[ScriptRun]]).validate_python(content or {})
