import pytest

from cdv_bench.core.errors import InputError
from cdv_bench.otml.suite import entries

PASS, FAIL = "<testcase/>", '<testcase><toFac timeout="0">never</toFac></testcase>'
STOCK = "<testcase>" + "<send>oaa_AddData(part,[])</send>" * 2 + "</testcase>"
TAKE = """<testcase><send>oaa_RemoveData(part,[])</send>
<toFac>ev_updated(_,remove,_,_,_,[_])</toFac></testcase>"""


@pytest.fixture
def tree(tmp_path):
    def write(files):
        for name, text in {"ok.otml": PASS, "bad.otml": FAIL, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            is_body = name.endswith(".idx") and "<index" not in text
            (tmp_path / name).write_text(f"<index>\n{text}</index>" if is_body else text)
        return tmp_path

    return write


def case(name):
    return f'<testcase file="{name}.otml"/>'


def told(cases):
    return [case.name.replace(".otml", "") + "!" * (case.outcome != "passed") for case in cases]


def test_a_folder_stands_for_its_scripts_and_those_of_its_subfolders(tree):
    files = {"b/z.otml": PASS, "b/c/y.otml": PASS, "a/x.otml": PASS, "a/w.otml": PASS}
    files |= {
        "a/index.idx": case("x"),
        "b/quick.idx": case("z"),
        "b/notes.txt": "",
        ".git/h.otml": "",
    }
    names = [entry.name for entry in entries([tree(files)])]
    assert names == ["bad.otml", "ok.otml", "a.index.idx", "b.z.otml", "b.c.y.otml"]


def test_a_folders_own_index_decides_what_runs_and_in_what_order(tree, run_path):
    folder = tree({"z.otml": PASS, "index.idx": case("z") + case("ok"), "quick.idx": case("ok")})
    assert told(run_path(folder)) == ["z", "ok"]
    assert told(run_path(folder / "quick.idx")) == ["ok"]


def test_an_index_goes_on_after_a_failure(tree, run_path):
    assert told(run_path(tree({"index.idx": case("bad") + case("ok")}))) == ["bad!", "ok"]


def test_a_repeat_finishes_the_round_that_failed_and_teardown_still_runs(tree, run_path):
    index = f'{case("stock")}<repeat count="2000">{case("take")}{case("ok")}</repeat>{case("ok")}'
    cases = run_path(tree({"index.idx": index, "stock.otml": STOCK, "take.otml": TAKE}))
    rounds = [f"{name} (round {number})" for number in (1, 2) for name in ("take", "ok")]
    assert told(cases) == ["stock", *rounds, "take (round 3)!", "ok (round 3)", "ok"]


def test_two_thousand_rounds_of_setting_and_getting(tree, run_path):
    index = f'<repeat count="2000">{case("stock")}{case("take")}</repeat>'
    cases = run_path(tree({"index.idx": index, "stock.otml": STOCK, "take.otml": TAKE}))
    assert [case.outcome for case in cases] == ["passed"] * 4000


def test_repeats_nest_and_an_inner_failure_stops_the_outer_one_too(tree, run_path):
    def nested(name):
        inner = f'<repeat count="2">{case(name)}</repeat><repeat count="0">{case("bad")}</repeat>'
        return told(run_path(tree({"index.idx": f'<repeat count="2">{inner}</repeat>'})))

    assert nested("ok") == [f"ok (round {number})" for number in ("1.1", "1.2", "2.1", "2.2")]
    assert nested("bad") == ["bad (round 1.1)!"]


def test_dir_follows_an_index_there_or_else_takes_every_script(tree, run_path):
    files = {"a/x.otml": PASS, "a/deep/y.otml": PASS, "b/x.otml": PASS, "b/y.otml": FAIL}
    index = '<dir dir="b"/><repeat count="1"><dir dir="a"/></repeat><testcase file="a\\x.otml"/>'
    folder = tree({**files, "b/index.idx": case("x"), "index.idx": index})
    assert told(run_path(folder)) == ["b/x", "a/x", "a/deep/y", "a/x"]


def test_a_script_does_not_see_the_events_of_the_one_before(tree, run_path):
    late = "<testcase><toFac>ev_updated(_,_,_,_,_,_)</toFac></testcase>"
    folder = tree(
        {"stock.otml": STOCK, "late.otml": late, "index.idx": case("stock") + case("late")}
    )
    assert told(run_path(folder)) == ["stock", "late!"]


def test_a_link_back_up_the_tree_is_not_followed_for_ever(tree):
    folder = tree({"a/x.otml": PASS})
    (folder / "a" / "up").symlink_to(folder)
    assert len(entries([folder])) == 3


DEEP = {f"{'d/' * depth}index.idx": '<dir dir="d"/>' for depth in range(102)}
WIDE = {f"{n}.idx": f'<testcase file="{n + 1}.idx"/>' * 2 for n in range(60)} | {
    "60.idx": case("ok")
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"index.idx": '<dir dir="."/>'}, "index.idx:2: an index includes itself"),
        (
            {"index.idx": '<dir dir="a"/>', "a/index.idx": '<dir dir=".."/>'},
            "a/index.idx:2: an index inc",
        ),
        (DEEP, r"index.idx:\d: <index> nests deeper than the limit"),
        ({"index.idx": '<testcase file="0.idx"/>', **WIDE}, "the limit is 100,000"),
        (
            {"index.idx": f'<repeat count="1e9">{case("ok")}</repeat>'},
            "index.idx:2: .*the limit is",
        ),
        ({"index.idx": case("absent")}, "index.idx:2: .*absent.otml does not exist"),
        ({"index.idx": '<dir dir="absent"/>'}, "index.idx:2: .*not a folder"),
        ({"index.idx": "<testcase/>"}, "index.idx:2: .*needs the attribute file"),
        ({"index.idx": "<repeat/>"}, "index.idx:2: .*needs the attribute count"),
        ({"index.idx": '<repeat count="1.5"/>'}, "whole number"),
        ({"index.idx": "<repaet/>"}, "Did you mean 'repeat'"),
        ({"index.idx": '<repeat count="1e18"/>'}, "runs no script"),
        (
            {"index.idx": case("x"), "x.otml": "<testcase>\n\n<send>"},
            "x.otml:3: is not well-formed",
        ),
    ],
)
def test_a_mistake_in_an_index_is_found_before_anything_runs(tree, files, expected):
    with pytest.raises(InputError, match=expected):
        entries([tree(files)])


def test_a_folder_without_scripts_is_an_error_and_not_a_pass(tmp_path):
    with pytest.raises(InputError, match=r"holds no \.otml"):
        entries([tmp_path])


@pytest.mark.parametrize("changed", ["inner.idx", "facts.pl", "watched.json"])
def test_a_resumed_index_runs_again_when_any_file_that_it_reads_has_changed(tmp_path, changed):
    load = "oaa_AddTrigger(time, after(1), oaa_LoadData(n(_), [file('facts.pl')]), [])"
    files = {
        "index.idx": '<index scenario="watched.json"><testcase file="inner.idx"/></index>',
        "inner.idx": '<index><repeat count="1"><testcase file="a.otml"/></repeat></index>',
        "a.otml": f"<testcase><send>{load}</send></testcase>",
        "facts.pl": "n(1).",
        "watched.json": '{"seed": 1}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = entries([tmp_path])[0].job()
    (tmp_path / changed).write_text(files[changed].replace("1", "2"))
    assert entries([tmp_path])[0].job() != before
