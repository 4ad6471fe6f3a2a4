"""Reading YAML as nodes that know their lines."""

from pathlib import Path

import yaml

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text


def read_yaml(path: Path, limit: int) -> yaml.Node | None:
    """The document in a file of at most `limit` bytes, or None if it is empty."""
    try:
        # Text pasted from a web page has no-break spaces, which YAML takes for letters.
        text = read_text(path, limit).expandtabs(2).replace("\N{NO-BREAK SPACE}", " ")
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"is not valid YAML: {error.problem}", Where(path, line)) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError("is not YAML text of a few levels", Where(path)) from None
    return root
