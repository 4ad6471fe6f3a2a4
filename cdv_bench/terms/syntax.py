"""The syntax of terms and formulas. The AgentSpeak and protocol parsers extend it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import MAX_NESTING
from cdv_bench.terms.terms import ANNOTATED, OTHERS, RELATIONS, Operand, Struct, Term, Var
from cdv_bench.terms.unify import open_list

_POWER = {"|": 1, "&": 2, **dict.fromkeys(RELATIONS, 4), "+": 5, "-": 5, "**": 7}
_POWER |= dict.fromkeys(("*", "/", "div", "mod"), 6)
_PREFIXES = frozenset(("not", "-", "+", "("))
_NOT, _LIST_ITEM, _SIGN = 3, 1, 7
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_UNCLOSED = {'"': "a string", "'": "a quoted atom", "/*": "a comment"}


def token_pattern(comment: str, atom: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<skip>\s+|{comment}|/\*[\s\S]*?\*/)
        |(?P<number>(?:[0-9]*\.)?[0-9]+(?:[eE][+-]?[0-9]+)?)
        |(?P<variable>[A-Z_]\w*)
        |(?P<atom>{atom})
        |(?P<quoted>'(?:[^']|'')*+')
        |(?P<string>"(?:[^"\\\n]|\\.)*+")
        |(?P<symbol>\|&\||\|\|\||=\.\.|\\==|<-|<:|:-|::|<=|>=|==|\*\*|!!|/\*|.)""",
        re.VERBOSE,
    )


class Token(NamedTuple):
    kind: str
    text: str
    line: int


class TermParser:
    """Reads terms as Prolog and ICL write them: `%` starts a comment, and quoted text is an atom.

    `scope` maps names to variables; share it to make `X` one variable across several texts.
    """

    pattern = token_pattern(r"%[^\n]*", r"(?:\.[a-z]|[^\W\d])\w*(?:\.[a-z]\w*)*")

    def __init__(self, text: str, where: Where, scope: dict[str, Var] | None = None) -> None:
        self.file = where.file
        self.scope = {} if scope is None else scope
        self.tokens = list(self._scan(text, where.line or 1))
        self.position = 0
        self.token = self.tokens[0]
        self._depth = 0

    def _scan(self, text: str, line: int) -> Iterator[Token]:
        last = line
        for found in self.pattern.finditer(text):
            kind, word = str(found.lastgroup), found.group()
            if word in _UNCLOSED:
                raise InputError(f"{_UNCLOSED[word]} is never closed", Where(self.file, line))
            if kind != "skip":
                last = line
                yield Token(kind, word, line)
            if "\n" in word:
                line += word.count("\n")
        yield Token("end", "", last)

    @property
    def where(self) -> Where:
        return Where(self.file, self.token.line)

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def occurs_at_this_level(self, texts: set[str], start: int) -> bool:
        """Whether one of these tokens comes, `start` or more ahead, inside the current brackets."""
        depth, ahead = 0, start
        while depth >= 0 and (text := self.peek(ahead).text):
            if depth == 0 and text in texts:
                return True
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            ahead += 1
        return False

    def advance(self) -> Token:
        token = self.token
        if token.kind != "end":
            self.position += 1
            self.token = self.tokens[self.position]
        return token

    def accept(self, *texts: str) -> str:
        """Take the next token if it is one of these, and return it; otherwise return ''."""
        return self.advance().text if self.token.text in texts else ""

    def expect(self, text: str, wanted: str = "") -> None:
        if self.token.text != text:
            raise self.unexpected(wanted or repr(text))
        self.advance()

    def unexpected(self, wanted: str) -> InputError:
        found = repr(self.token.text[:40]) if self.token.text else "the end of the text"
        return InputError(f"expected {wanted}, found {found}", self.where)

    @contextmanager
    def nested(self) -> Iterator[None]:
        depth = self._depth
        self._deepen()
        yield
        self._depth = depth

    def _deepen(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"nested deeper than the limit of {MAX_NESTING}", self.where)

    def term(self, above: int = 0) -> Term:
        """A term or formula whose operators all bind more tightly than `above`."""
        depth = self._depth
        self._deepen()
        left = self._prefixed_operand() if self.token.text in _PREFIXES else self.primary()
        while (power := _POWER.get(self.token.text, 0)) > above:
            self._deepen()
            operator = self.advance().text
            to_the_right = operator in ("|", "&", "**")
            self._depth -= to_the_right
            left = Struct(operator, (left, self.term(power - to_the_right)))
        self._depth = depth
        return left

    def _prefixed_operand(self) -> Term:
        if self.accept("not"):
            return Struct("not", (self.term(_NOT),))
        if sign := self.accept("-", "+"):
            operand = self.term(_SIGN)
            if sign == "+":
                return operand
            return -operand if isinstance(operand, int | float) else Struct("-", (operand,))
        self.expect("(")
        inner = self.term()
        self.expect(")")
        return inner

    def primary(self) -> Term:
        if self.token.kind == "number":
            text = self.advance().text
            return int(text) if text.isdigit() and len(text) < 100 else float(text)
        if self.token.kind == "string":
            text = self.advance().text[1:-1]
            return self.string(re.sub(r"\\(.)", lambda m: _ESCAPED.get(m[1], m[1]), text))
        if self.token.text == "[":
            items, tail = self._items()
            return items if tail is None else open_list(items, tail)
        return self.literal()

    def string(self, text: str) -> Term:
        return Struct(text)

    def literal(self) -> Struct | Var:
        if self.token.kind == "variable":
            variable = self.variable()
            annotations = self.annotations()
            return Struct(ANNOTATED, (variable,), annotations) if annotations else variable
        functor = self.accept("~") + self.name()
        return Struct(functor, self.arguments(), self.annotations())

    def variable(self) -> Var:
        name = self.advance().text
        return Var() if name == "_" else self.scope.setdefault(name, Var(name))

    def name(self) -> str:
        if self.token.kind == "quoted":
            return self.advance().text[1:-1].replace("''", "'")
        if self.token.kind != "atom":
            raise self.unexpected("a term")
        return self.advance().text

    def arguments(self) -> tuple[Operand, ...]:
        if not self.accept("(") or self.accept(")"):
            return ()
        args = [self.term()]
        while self.accept(","):
            args.append(self.term())
        self.expect(")", "',' or ')'")
        return tuple(args)

    def annotations(self) -> tuple[Operand, ...]:
        if self.token.text != "[":
            return ()
        items, tail = self._items()
        return items if tail is None else (*items, Struct(OTHERS, (tail,)))

    def _items(self) -> tuple[tuple[Operand, ...], Operand]:
        self.expect("[")
        items = [] if self.token.text in ("]", "|") else [self.term(_LIST_ITEM)]
        while self.accept(","):
            items.append(self.term(_LIST_ITEM))
        tail = self.term(_LIST_ITEM) if self.accept("|") else None
        self.expect("]", "',' or ']'")
        return tuple(items), tail

    def whole(self) -> Term:
        """The one term that the text holds. A full stop may follow it."""
        term = self.term()
        self.accept(".")
        self.expect("", "the end of the term")
        return term


def parse_term(text: str, where: Where | None = None, scope: dict[str, Var] | None = None) -> Term:
    """One term. `where` is the place of the text's first line, for errors."""
    return TermParser(text, where or Where(repr(text)), scope).whole()
