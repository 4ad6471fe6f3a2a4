"""Instrumented code against the same code as Python runs it."""

import traceback
from itertools import count
from textwrap import dedent

import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.cover.code import CodeRecorder
from cdv_bench.cover.conditions import Instrumented
from cdv_bench.cover.source import ParsedSource


def traced(file, code):
    """What the code leaves in `log`, how it ends, and the lines and branches that it covers."""
    names, recorder, ending = {"log": []}, CodeRecorder([file]), None
    recorder.resume()
    try:
        exec(code, names)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ending = repr(error), [frame.lineno for frame in frames if frame.filename == str(file)]
    finally:
        recorder.pause()
    return (
        repr(names["log"]),
        ending,
        ParsedSource(file.read_text()).coverage(recorder.take()[str(file)]),
    )


def conditions_of(folder, text):
    """In the order of their places. The code must run just as it does without the probes."""
    file = folder / "controller.py"
    file.write_text(dedent(text))
    instrumented = Instrumented([file])
    with instrumented.recording(count().__next__) as conditions:
        probed = traced(file, instrumented.code[file])
    assert probed == traced(file, compile(file.read_text(), str(file), "exec"))
    return sorted(conditions.values(), key=lambda own: (own.line, own.column))


def test_a_comparison_tells_how_often_it_went_each_way_and_how_nearly_the_other(tmp_path):
    [near] = conditions_of(tmp_path, "for gap in (0.9, 0.6, 0.1, 0.75):\n    log.append(gap < 0.5)")
    assert (near.line, near.false.count, near.false.spells, near.true.count) == (2, 3, 2, 1)
    assert (near.false.gap, near.true.gap) == pytest.approx((0.1, 0.4))
    assert near.false.onsets[0] < near.false.gap_at < near.true.onsets[0] < near.false.onsets[1]


def test_each_operand_of_a_branch_and_each_link_of_a_chain_is_a_condition(tmp_path):
    flag, word, low, high = conditions_of(tmp_path, "if not log and 'a' in 'ab' and 1 < 4 < 3: 0")
    assert (flag.true, flag.false.gap, word.true.count) == (None, None, 1)
    assert (low.true.gap, high.false.gap, high.true) == (3, 1, None)


def test_arrays_classes_generators_and_errors_behave_as_they_did(tmp_path):
    text = """\
        import warnings
        import numpy as np
        class Loud:
            quiet = 1 < 2
            def __bool__(self):
                log.append("asked")
                return True
            def __lt__(self, other):
                return "anything"
        def steps():
            while (yield 1 < 2 < 3) != 2:
                pass
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            log += [np.arange(3) < 1, np.float64("inf") <= np.float64("inf"), 10**400 > 0.5]
        log += [Loud() < 1, next(steps()), sorted(vars(Loud)), sorted(globals())]
        log.append([x for x in range(4) if x % 2 if x > 1] if Loud() else f"{1 < 2=}")
        if (
            len(log)
            + 1
        ) > (
            2
        ) and (
            log
        ):
            assert (
                None
                < 1
            )
        """
    assert len(conditions_of(tmp_path, text)) > 8


ATOMS = st.sampled_from(["0", "1", "2.5", "float('nan')", "None", "'a'", "[]"]).map(
    "note({})".format
)
OPERATORS = st.sampled_from(["<", "<=", ">", ">=", "==", "!=", "is", "and", "or", "\n<", "and\n"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, OPERATORS, inner),
        st.builds("({} {} {} {} {})".format, inner, OPERATORS, inner, OPERATORS, inner),
        st.builds("(not {})".format, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(EXPRESSIONS)
def test_any_expression_has_the_same_value_order_of_evaluation_and_coverage(tmp_path_factory, text):
    note = "def note(value):\n    log.append(value)\n    return value\n"
    uses = f"if {text}:\n    log.append('taken')\nlog.append({text})\n"
    conditions_of(tmp_path_factory.getbasetemp(), note + uses)


def test_a_file_that_numba_compiles_is_left_alone(tmp_path):
    assert conditions_of(tmp_path, "if not log:\n    pass\nelse:\n    import numba") == []
