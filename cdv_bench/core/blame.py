"""Telling the user's own code from ours and from libraries, and blaming an exception on it."""

import re
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from traceback import TracebackException, extract_tb

from cdv_bench.core.errors import NO_LINE, CdvError, InputError, Where, is_framework

_FRAME = re.compile(r'(  File "(.+)", line (\d+).*\n?(?:    .*\n?)*)')
_INSTALLED = re.compile(r"/(?:site|dist)-packages/(\w+)")
# What cdv_bench itself calls. Any other installed package may be the user's, as after colcon.
_LIBRARIES = re.compile(
    r"annotated_types|collada|coverage|greenlet|gz|mujoco|numpy|psutil|pydantic\w*|rclpy|rosbags"
    r"|rosidl\w+|rpyutils|ruamel|smach|trimesh|typing_\w+|xacro|yaml|\w+_(msgs|srvs)|rcl_\w+"
)


def blame(error: BaseException, otherwise: Where) -> InputError:
    """Names the user's innermost line or, if none of their code was running, `otherwise`."""
    if isinstance(error, SyntaxError) and error.filename:
        return InputError(f"SyntaxError: {error.msg}", Where(error.filename, error.lineno))
    stack = (Where(frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__))
    described = TracebackException.from_exception(error).format_exception_only()
    return InputError(list(described)[-1].strip(), users_line(stack) or otherwise)


@contextmanager
def blaming(otherwise: Where) -> Iterator[None]:
    """Around a call into the user's code."""
    try:
        yield
    except InputError as error:
        if error.where == NO_LINE:
            raise type(error)(error.cause, otherwise) from error
        raise
    except CdvError:
        raise
    except (Exception, SystemExit) as error:
        raise blame(error, otherwise) from error


def frames_in(traceback: str) -> list[tuple[Where, str]]:
    """The place and the text of each frame of a printed traceback, outermost first."""
    return [(Where(file, int(line)), text) for text, file, line in _FRAME.findall(traceback)]


def users_line(stack: Iterable[Where]) -> Where | None:
    """The innermost of the user's lines, which come outermost first. Installed ones rank last."""
    theirs = [place for place in stack if _may_be_the_users(place)]
    return max(reversed(theirs), key=lambda place: not package_of(place), default=None)


def package_of(place: Where) -> str | None:
    """The installed package that a line is in, if any."""
    found = _INSTALLED.search(str(place.file))
    return found[1] if found else None


def _may_be_the_users(place: Where) -> bool:
    if is_framework(file := str(place.file)):
        return False
    if package := package_of(place):
        return not _LIBRARIES.fullmatch(package)
    return not file.startswith(("<", sysconfig.get_path("stdlib")))
