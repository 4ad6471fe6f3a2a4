"""Reading `.asl` files, with their directives, into programs."""

from collections.abc import Iterable
from pathlib import Path

from cdv_bench.agentspeak.beliefs import Clause, sourced
from cdv_bench.agentspeak.parser import DEFAULT, PlanParser
from cdv_bench.agentspeak.program import Plan, Program
from cdv_bench.agentspeak.shortcuts import selector
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import read_text
from cdv_bench.terms.terms import ANNOTATED, Struct, has_functor, text_of

MAX_INCLUDE_DEPTH = 20  # each level uses Python's stack
_DIRECTIVES = ("include", "namespace", "register_function", "begin namespace", "end")


def load_program(path: str | Path) -> Program:
    return parse_program(read_text(path), path)


def load_programs(paths: Iterable[str | Path]) -> dict[str, Program]:
    """One program for each file, under the file's stem."""
    programs: dict[str, Program] = {}
    for path in map(Path, paths):
        if path.stem in programs:
            other = programs[path.stem].file
            raise InputError(f"{other} already names an agent {path.stem!r}", Where(path))
        programs[path.stem] = load_program(path)
    return programs


def parse_program(text: str, file: str | Path = "<text>") -> Program:
    """Source text as a program. Included files are looked for next to `file`."""
    program = Program(str(file))
    _SourceParser(text, Path(file), program, (), set()).read(DEFAULT)
    return program


class _SourceParser(PlanParser):
    def __init__(
        self,
        text: str,
        path: Path,
        program: Program,
        including: tuple[Path, ...],
        included: set[tuple[Path, Struct]],
    ) -> None:
        super().__init__(text, Where(path))
        self.program = program
        self.including = (*including, path.resolve())
        self.included = included
        self.outer: list[Struct] = []

    def read(self, namespace: Struct) -> None:
        self.namespace = namespace
        while self.token.kind != "end":
            self.scope = {}
            if self.accept("{"):
                self._directive()
            else:
                self._clause()
        if self.outer:
            raise self.unexpected("'{end}'")

    def _clause(self) -> None:
        if self.token.text in ("+", "-", "@", "^"):
            self.program.plans.append(Plan(self.plan()))
            self.expect(".", "';' or '.'")
            return
        if self.accept("!"):
            self.program.goals.append(self._head("a goal"))
        else:
            head = self._head("a belief, a goal or a plan")
            body = self.qualified(self.term()) if self.accept(":-") else None
            select = None if body is None else selector(head, body, in_rule=True)
            self.program.beliefs.append(Clause(sourced(head), body, select))
        self.expect(".")

    def _head(self, wanted: str) -> Struct:
        starts_well = self.token.kind in ("atom", "quoted") or self.token.text in ("~", "::")
        if not starts_well or self.token.text.startswith("."):
            raise self.unexpected(wanted)
        head = self.qualified(self.literal())
        if type(head) is not Struct or has_functor(head, ANNOTATED):
            raise InputError(f"a variable cannot stand for {wanted}", self.where)
        return head

    def _directive(self) -> None:
        where = self.where
        if self.token.text in ("+", "-", "@"):
            raise InputError("sub-plans in braces are not supported", where)
        name = "begin " * bool(self.accept("begin")) + self.name()
        args = self.arguments()
        self.expect("}")
        match name, args:
            case "include", (str() as file, *rest) if len(rest) <= 1:
                self._include(file, Struct(text_of(rest[0])) if rest else self.namespace, where)
            case "begin namespace", (Struct() as namespace, *_):
                self.outer.append(self.namespace)
                self.namespace = namespace
            case "end", () if self.outer:
                self.namespace = self.outer.pop()
            case "register_function", (str() as function, *_) if "." not in function:
                raise InputError(f"a function's name needs a dot, as in my.{function}", where)
            case "register_function", (str(), int() as arity, str() as predicate):
                self.program.functions[args[0], arity] = predicate
            case "namespace" | "register_function", (_, *_):
                pass  # a forward declaration, or a function that Python must supply
            case _ if name in _DIRECTIVES:
                raise InputError(f"{{{name}}} is misplaced or has the wrong arguments", where)
            case _ if name.startswith("begin "):
                raise InputError(f"plan patterns such as {{{name}}} are not supported", where)
            case _:
                raise unknown("directive", name, _DIRECTIVES, where)

    def _include(self, name: str, namespace: Struct, where: Where) -> None:
        path = Path(self.file).parent / name
        if not path.is_file():
            raise InputError(f"the included file {path} does not exist", where)
        if path.resolve() in self.including:
            raise InputError(f"{path} includes itself", where)
        if len(self.including) > MAX_INCLUDE_DEPTH:
            raise InputError(f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}", where)
        if (path.resolve(), namespace) not in self.included:
            self.included.add((path.resolve(), namespace))
            text = read_text(path)
            _SourceParser(text, path, self.program, self.including, self.included).read(namespace)
