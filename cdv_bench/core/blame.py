"""An exception in the user's own code, as one message at their line."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import TracebackException, extract_tb

from cdv_bench.core.errors import CdvError, InputError, Where, is_framework

_LIBRARIES = ("<", sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


def blame(error: BaseException, otherwise: Where) -> InputError:
    """Names the user's innermost line or, if none of their code was running, `otherwise`."""
    if isinstance(error, SyntaxError) and error.filename:
        return InputError(f"SyntaxError: {error.msg}", Where(error.filename, error.lineno))
    places = [Where(each.filename, each.lineno) for each in extract_tb(error.__traceback__)]
    theirs = [place for place in places if _is_the_users(str(place.file))]
    described = TracebackException.from_exception(error).format_exception_only()
    return InputError(list(described)[-1].strip(), theirs[-1] if theirs else otherwise)


@contextmanager
def blaming(otherwise: Where) -> Iterator[None]:
    """Around a call into the user's code."""
    try:
        yield
    except CdvError:
        raise
    except (Exception, SystemExit) as error:
        raise blame(error, otherwise) from error


def _is_the_users(file: str) -> bool:
    return not is_framework(file) and not file.startswith(_LIBRARIES)
