import ast
import json
import textwrap
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from cdv_bench.core.errors import InputError
from cdv_bench.explore.mutation.equivalents import FILE_NAME, find_equivalents
from cdv_bench.explore.mutation.instrument import Meter, RunawayError, metered, probed
from cdv_bench.explore.mutation.mutants import choose, mutants_of
from cdv_bench.explore.mutation.operators import OPERATORS

SWITCH = "match x:\n  case 1:\n    a = 'one'\n  case _:\n    a = 'other'"
EXAMPLES = [
    ("conditionals_boundary", "y = a < b >= c", ["y = a <= b >= c", "y = a < b > c"]),
    ("increments", "x += y", ["x -= y"]),
    ("invert_negatives", "y = -(a + b) * c", ["y = (a + b) * c"]),
    ("math", "y = c * (a % b)", ["y = c / (a % b)", "y = c * (a * b)"]),
    (
        "negate_conditionals",
        "if a is b or not c: y = z",
        ["if a is not b or not c: y = z", "if a is b or not (not c): y = z"],
    ),
    ("empty_returns", "return [x]", ["return []"]),
    ("false_returns", "return a < b", ["return False"]),
    ("true_returns", "return not a", ["return True"]),
    ("null_returns", "return x", ["return None"]),
    ("primitive_returns", "return len(x)", ["return 0"]),
    (
        "remove_conditionals",
        "y = a if g() else b",
        ["y = a if g() or True else b", "y = a if g() and False else b"],
    ),
    ("switch", SWITCH, ["match x:\n  case 1:\n    a = 'other'\n  case _:\n    a = 'one'"]),
    (
        "void_method_calls",
        "x.go(); print(x); self.get_logger().info(x)",
        ["pass; print(x); self.get_logger().info(x)"],
    ),
    (
        "non_void_method_calls",
        "y = g(Thing()), h() + x",
        ["y = None, h() + x", "y = g(Thing()), 0 + x"],
    ),
    (
        "inline_constants",
        "y = 1, 0.5, True",
        ["y = 0, 0.5, True", "y = 1, 1.0, True", "y = 1, 0.5, False"],
    ),
]


def function(body):
    return f"def f(x):\n{textwrap.indent(body, '    ')}\n"


def test_there_is_an_example_of_each_of_the_fifteen_operators():
    assert [name for name, _, _ in EXAMPLES] == list(OPERATORS)
    assert len(OPERATORS) == 15


@pytest.mark.parametrize(("operator", "body", "expected"), EXAMPLES, ids=list(OPERATORS))
def test_an_operator_makes_its_mutants(operator, body, expected):
    made = [mutant.text for mutant in choose({"m.py": function(body)}, operators=[operator])]
    assert [ast.unparse(ast.parse(text)) for text in made] == [
        ast.unparse(ast.parse(function(text))) for text in expected
    ]


def test_what_cannot_change_behaviour_is_left_alone():
    text = "def f(x: Literal[1] = None):\n    'Doc.'\n    assert x > 1\n    return None\n"
    assert mutants_of("m.py", text + "if __name__ == '__main__':\n    f(1)\n") == ()


def tree_with(mutant):
    *_, module = mutant.site.ancestors()
    return deepcopy(module, {id(mutant.site.node): mutant.replacement})


AWKWARD = """\
é = 'ü'; y = (-é).real ** -2 + 1 .real
async def f(a, *b):
\tif (n := g(a)) and not a < 2 < n: await h(*-a, k=lambda: a - (a - 1))
\telif a: return [c for c in b if c % 2]
\twhile a if b else n:
\t\tmatch g(
\t\t\ta + 1
\t\t):
\t\t\tcase [1, z] if z > 0: return f"{a + 1}"
"""


@pytest.mark.parametrize(
    "text", [AWKWARD, Path(json.encoder.__file__).read_text()[:6500].rpartition("\nclass")[0]]
)
def test_each_edit_of_the_text_is_the_intended_edit_of_the_tree(text):
    mutants = mutants_of("m.py", text)
    assert (
        len({mutant.id for mutant in mutants})
        == len({mutant.text for mutant in mutants})
        == len(mutants)
        > 10
    )
    for mutant in mutants:
        assert ast.dump(ast.parse(mutant.text)) == ast.dump(tree_with(mutant)), mutant.id
    probed("m.py", text)


PRICES = """\
LIMIT = 4
def price(count, member) -> int:
    total = 0
    while count > 0:
        count -= 1
        total += 1 if member and count < 2 else 2
    if total >= LIMIT:
        return min(total, 9)
    return -total
"""


def outcome(code, meter, *arguments):
    names = {}
    with meter.installed(), suppress(RunawayError, TypeError):
        exec(code, names)
        return names["price"](*arguments)


@given(st.integers(-1, 6), st.booleans())
def test_a_mutant_that_the_probes_rule_out_behaves_as_the_original(count, member):
    meter = Meter()
    original = outcome(probed("m.py", PRICES), meter, count, member)
    assert original == outcome(metered("m.py", PRICES), Meter(), count, member)
    ruled_out = [m for m in mutants_of("m.py", PRICES) if ("m.py", m.index) not in meter.differing]
    assert ruled_out
    for mutant in ruled_out:
        assert outcome(metered("m.py", mutant.text), Meter(0), count, member) == original


@pytest.mark.parametrize(
    ("value", "differs"),
    [(np.float32(1), False), (np.float32(2), True), (np.arange(2), False), (np.arange(3), True)],
)
def test_a_boundary_matters_to_numpy_values_only_where_one_is_on_it(value, differs):
    with Meter().installed() as meter:
        exec(probed("m.py", "near = value < limit"), {"value": value, "limit": 2})
    assert (("m.py", 0) in meter.differing) == differs


def test_a_loop_runs_away_only_while_time_stands_still():
    code, ticks = metered("m.py", "for _ in range(700_000): pass"), iter(range(9))
    with Meter(0, lambda: next(ticks)).installed():
        exec(code, {})
    with Meter(0).installed(), pytest.raises(RunawayError):
        exec(code, {})


def test_a_sample_depends_on_the_seed_alone():
    first, again, other = (choose({"m.py": PRICES}, sample=5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"operators": ["maths"]}, "Did you mean 'math'"),
        ({"files": ["n.py"]}, "Did you mean 'm.py'"),
        ({"operators": ["switch"]}, "nothing to mutate"),
    ],
)
def test_a_wrong_choice_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        choose({"m.py": PRICES}, **options)


def marked(folder, marks, text=PRICES):
    (folder / FILE_NAME).write_bytes(marks.encode())
    found = find_equivalents({str(folder / "m.py"): text})
    return {mutant.id: reason for mutant, reason in found.reasons.items()}, found.stale


MARKS = """\
[[equivalent]]
reason = "Why."
mutants = ["m.py:price: count>0  ->  count>=0", "m.py:gone: 1 -> 0", "other.py:f: 1 -> 0"]
"""


@pytest.mark.parametrize("marks", [MARKS, "\ufeff" + MARKS.replace("\n", "\r\n")])
def test_marks_outlive_edits_and_spacing_and_stale_ones_are_listed(tmp_path, marks):
    reasons, stale = marked(tmp_path, marks, f"import os\n\n{PRICES}")
    assert reasons == {"m.py:price: count > 0 -> count >= 0": "Why."}
    assert stale == ["m.py:gone: 1 -> 0"]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        (MARKS + MARKS.replace("Why.", " "), r"toml:4: reason"),
        (MARKS.replace("mutants", "mutant"), r"toml:1: mutants: Field required"),
        (MARKS.replace("[[equivalent]]", "[[equivalents]]"), "equivalents: Extra"),
        (MARKS.replace('"Why."', "Why"), "is not TOML.*line 2"),
        ("a = " + "[" * 5000, "is not TOML"),
    ],
    ids=["blank reason", "misspelt key", "misspelt table", "unquoted", "deep"],
)
def test_a_broken_file_of_marks_is_refused(tmp_path, marks, message):
    with pytest.raises(InputError, match=message):
        marked(tmp_path, marks)
