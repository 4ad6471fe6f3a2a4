"""What the user's code takes from outside while it runs, so that `--resume` can see it change."""

import os
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, wraps
from hashlib import file_digest, pbkdf2_hmac, sha256
from importlib.machinery import ExtensionFileLoader, PathFinder
from importlib.util import source_from_cache
from pathlib import Path
from threading import get_ident
from types import FrameType

from cdv_bench.attach.interpreter_state import INSTALLED, USES
from cdv_bench.attach.patching import Patch, applied
from cdv_bench.attach.source import Source
from cdv_bench.core.clock import in_controller
from cdv_bench.run.input_states import DATABASE, UNSEEN, Inputs, shown

FileName = str | bytes | os.PathLike[str]

_MOST_INPUTS = 20_000  # they are stored as one value, which must stay quick to write
_STRETCHING = 20_000  # a variable may hold a password, so guessing it from its hash is made slow
_OURS = f"{Path(__file__).parents[1]}{os.sep}"
_STANDARD = sysconfig.get_path("stdlib")
_KERNEL = ("/proc/", "/sys/")
_EMPTY_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")
# Our own functions that only pass on a call of the user's.
_RELAYS = ("divert", "_divert", "load_module", "_load_module")
# Native code can open a file without Python's knowledge. These leave the opening to Python.
_OPEN_NOTHING = {"numpy", "scipy", "yaml", "rclpy", "tf2_py", "PyKDL", "pydantic_core"}
_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork")


def changed(_runner: object, inputs: Mapping[str, str]) -> list[str]:
    """A phrase for each input that is different now. It is a job, since workers do the reading."""
    watcher = _watchers[0] if _watchers else Watcher(lambda _: None)
    names = (name for name, state in inputs.items() if watcher.state(name) != state)
    return sorted({f"{shown(name)} is not the same" for name in names})


class Watcher:
    """Reports each input when it is first met, and a file again if it has changed.

    It reports at once, so that the inputs of a test that then hangs or crashes are known too.
    """

    def __init__(self, report: Callable[[Inputs], object]) -> None:
        self._report = report
        self._process = os.getpid()
        self._environment = dict(os.environ)
        self._import_path = sys.path
        self._loading = True
        self._modules: set[str] = set()
        self._packages: set[str] = set()
        self._stamps: dict[str, object] = {}
        self._made: set[str] = set()  # what this process wrote is no input of its own
        self._busy: set[int] = set()  # the threads that are inside the watcher

    def loaded(self) -> None:
        """Call it once the bench has loaded, and with that has settled the import path."""
        self._loading, self._import_path = False, list(sys.path)
        names = {name.partition(".")[0] for name in list(sys.modules)} | self._modules
        for name in sorted(names - {"__main__", "__mp_main__"}):
            self.handle(Watcher._module, name)

    def state(self, name: str) -> str:
        """What an input is like now."""
        kind, _, subject = name.partition(":")
        try:
            return self._state(kind, subject)
        except (OSError, ValueError):
            return "absent"

    def _state(self, kind: str, subject: str) -> str:
        match kind:
            case "file":
                return _hash_of(subject)
            case "path":
                return "folder" if Path(subject).is_dir() else str(Path(subject).exists())
            case "folder":
                names = sorted(
                    entry.name for entry in Path(subject).iterdir() if not _is_ours(entry)
                )
                return sha256(ascii(names).encode()).hexdigest()[:16]
            case "variable":
                value = ascii(self._environment.get(subject)).encode()
                return pbkdf2_hmac("sha256", value, os.fsencode(subject), _STRETCHING).hex()[:16]
            case "module":
                return _release_of(subject, self._import_path)
        return ""

    def handle(self, handler: Callable[..., None], *arguments: object) -> None:
        """The watcher's own reading is no input, and nor is a forked child's."""
        if get_ident() in self._busy or os.getpid() != self._process:
            return
        # An argument that is no path is for the real function to complain of.
        with self.looking_away(), suppress(TypeError, ValueError, OSError):
            handler(self, *arguments)

    @contextmanager
    def looking_away(self) -> Iterator[None]:
        """Around what this thread does that is not the user's doing."""
        self._busy.add(get_ident())
        try:
            yield
        finally:
            self._busy.remove(get_ident())

    def _note(self, kind: str, subject: str, stamp: object = None) -> None:
        name = f"{kind}:{subject}"
        if len(self._stamps) >= _MOST_INPUTS:
            name, stamp = f"{UNSEEN}:more than {_MOST_INPUTS:,} files", None
        if name not in self._stamps or self._stamps[name] != stamp:
            self._stamps[name] = stamp
            self._report({name: self.state(name)})

    def _is_outside(self, path: Path) -> bool:
        made = not self._made.isdisjoint(map(str, (path, *path.parents)))
        return not made and not str(path).startswith(_KERNEL) and str(path) not in _EMPTY_DEVICES

    def _opened(self, file: FileName, _mode: object = None, flags: int = os.O_RDONLY) -> None:
        path = _absolute(file)
        if flags & (os.O_TRUNC | os.O_EXCL):
            self._made.add(str(path))
        elif flags & os.O_ACCMODE != os.O_WRONLY:
            # The bench reads files for the user: includes as it loads, and a node's parameters.
            for_them = self._loading or in_controller()
            for_them &= flags & os.O_ACCMODE == os.O_RDONLY
            for_them &= path.name != "package.xml"  # a search for one package reads them all
            if (for_them and not str(path).startswith((*INSTALLED, _OURS))) or _is_theirs():
                self._read(path)

    def _read(self, path: Path) -> None:
        if path.parent.name == "__pycache__":
            path = Path(source_from_cache(str(path)))
        if not self._is_outside(path) or _is_standard(str(path)) or path.is_dir():
            return
        if not path.exists():
            self._note("file", str(path))
        elif path.is_file():
            status = path.stat()
            self._note("file", str(path), (status.st_mtime_ns, status.st_size, status.st_ino))
        else:
            self._note(UNSEEN, f"the device or pipe {path}")

    def _created(self, folder: FileName) -> None:
        self._made.add(str(_absolute(folder)))

    def _renamed(self, old: FileName, new: FileName, *_: object) -> None:
        if not self._is_outside(_absolute(old)):
            self._created(new)

    def _listed(self, folder: FileName) -> None:
        self._looked_at("folder", folder or ".")

    def _looked_at(self, kind: str, place: FileName) -> None:
        if _is_theirs(importing=False) and self._is_outside(path := _absolute(place)):
            self._note(kind, str(path))

    def _imported(self, name: str, file: str | None, *_: object) -> None:
        """`file` is given only for native code."""
        if not _is_theirs():
            return
        package = name.partition(".")[0]
        self._module(package)
        if file:
            self._read(Path(file))
            self._native(package, file)

    def _used(self, packages: set[str]) -> None:
        new = packages - self._packages
        self._packages |= new
        for name, module in sys.modules.copy().items() if new else ():
            if (package := name.partition(".")[0]) in new:
                spec = getattr(module, "__spec__", None)
                if spec and isinstance(spec.loader, ExtensionFileLoader):
                    self._native(package, spec.origin)

    def _native(self, package: str, file: str) -> None:
        if not (package in _OPEN_NOTHING or "rosidl_typesupport" in file or _is_standard(file)):
            self._note(UNSEEN, f"the native code of {package}")

    def _module(self, package: str) -> None:
        if self._loading:
            self._modules.add(package)
        elif package not in sys.stdlib_module_names and package != "cdv_bench":
            self._note("module", package)

    def _variable(self, name: str) -> None:
        if _is_theirs(directly=True):
            self._note("variable", name)

    def _escaped(self, what: str, directly: bool = False) -> None:
        if _is_theirs(directly=directly):
            self._note(UNSEEN, what)

    def _database(self, file: FileName) -> None:
        if file not in (":memory:", ""):  # SQLite keeps part of one in files beside it
            self._escaped("an SQLite database")


def _absolute(path: FileName) -> Path:
    """Links are not followed, since one may be pointed elsewhere later."""
    return Path(os.fsdecode(path)).absolute()


def _is_ours(entry: Path) -> bool:
    """Whether running a campaign has put this in a folder, as bytecode or as results."""
    found = (any(entry.glob(pattern)) for pattern in (DATABASE, f"*/{DATABASE}"))
    return entry.name == "__pycache__" or any(found)


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD) and "-packages" not in file


def _hash_of(file: str) -> str:
    with Path(file).open("rb") as content:
        return file_digest(content, "sha256").hexdigest()[:16]


def _release_of(package: str, import_path: list[str]) -> str:
    """Which file an import finds and, if it is installed, its version. All of it would be slow."""
    spec = PathFinder.find_spec(package, import_path)
    if not spec or not spec.origin:
        return "namespace" if spec else "absent"
    folder = Path(spec.origin).parents[bool(spec.submodule_search_locations)]
    versions = [name for name in _releases(folder) if name.startswith(f"{package.lower()}-")]
    return " ".join([_hash_of(spec.origin), *versions])


@cache
def _releases(folder: Path) -> list[str]:
    return sorted(entry.stem.lower() for entry in folder.glob("*.dist-info"))


def _is_theirs(directly: bool = False, importing: bool = True) -> bool:
    """Whether the user's code made this call, or a library did for it.

    With `directly`, a library's calls do not count. Without `importing`, an import's do not.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame:
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        frame = frame.f_back
        if file.startswith("<frozen importlib") and not importing:
            return False
        if file == __file__ or file.startswith("<") or _is_standard(file):
            continue
        if file.startswith(_OURS):
            if function not in _RELAYS:
                return False
        elif not file.startswith(INSTALLED) or _is_under_test(file):
            return True
        elif directly:
            return False
    return False


def _is_under_test(file: str) -> bool:
    """A controller may be installed like any library."""
    sources = (finder for finder in sys.meta_path if isinstance(finder, Source))
    return any(Path(file) in source.code for source in sources)


def _escape(what: str, directly: bool = False) -> Callable[..., None]:
    return lambda watcher, *_: watcher._escaped(what, directly)


_watchers: list[Watcher] = []
_HANDLERS: dict[str, Callable[..., None]] = {
    "open": Watcher._opened,
    "import": Watcher._imported,
    USES: Watcher._used,
    "os.listdir": Watcher._listed,
    "os.scandir": Watcher._listed,
    "os.rename": Watcher._renamed,
    "tempfile.mkdtemp": Watcher._created,
    "sqlite3.connect": Watcher._database,
    "ctypes.dlopen": _escape("a native library", directly=True),
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto"), _escape("a socket")),
    **dict.fromkeys(_PROGRAMS, _escape("another program")),
}


def _audit(event: str, arguments: tuple[object, ...]) -> None:
    if event in _HANDLERS and _watchers:
        _watchers[0].handle(_HANDLERS[event], *arguments)


@cache
def _add_audit_hook() -> None:
    """Once, since Python cannot remove one."""
    sys.addaudithook(_audit)


def _announcing(owner: object, name: str, handler: Callable[..., None]) -> Patch:
    real = getattr(owner, name)

    @wraps(real)
    def announce(*args: object, **kwargs: object) -> object:
        if _watchers:
            _watchers[0].handle(handler, *args)
        return real(*args, **kwargs)

    # shutil and others ask these sets what a function can do.
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if real in able:
            able.add(announce)
    return owner, name, announce


@cache
def _patches() -> list[Patch]:
    """Python has no audit event for asking whether a file exists, or for the environment."""

    def asked(watcher: Watcher, path: FileName, *_: object) -> None:
        watcher._looked_at("path", path)

    return [
        _announcing(os, "stat", asked),
        _announcing(os, "access", asked),
        _announcing(os._Environ, "__getitem__", lambda w, _, name: w._variable(os.fsdecode(name))),
        _announcing(os._Environ, "__iter__", _escape("the whole environment", directly=True)),
    ]


@contextmanager
def watching(report: Callable[[Inputs], object]) -> Iterator[Watcher]:
    """Watch this process. Inside another `watching`, only the outer one is told."""
    _add_audit_hook()
    watcher = Watcher(report)
    _watchers.append(watcher)
    try:
        with applied(_patches()):
            yield watcher
    finally:
        _watchers.pop()
