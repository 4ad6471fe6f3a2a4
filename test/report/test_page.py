import json
import re
import shlex
import shutil
from base64 import b64decode
from hashlib import sha256
from zlib import decompress

import doorbells
import numpy as np
import pytest
from browser import chromium, visit
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from stored import FILE, broken, description, reported, reported_with_markup, result
from trimesh.creation import torus

from cdv_bench import Requirement, always, signal
from cdv_bench.campaign.evidence.meshes import simplified
from cdv_bench.campaign.evidence.plots import plots
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Trace
from cdv_bench.report.write import write_reports
from cdv_bench.scene.meshes import Surface
from cdv_bench.store.description import RequirementInfo
from cdv_bench.store.merge import merge, merged_header
from cdv_bench.store.sections.evidence import (
    MOST_BYTES,
    MOST_PASS_BYTES,
    MOST_REPLAYS,
    MOST_VIEW_BYTES,
)
from cdv_bench.store.store import Store, created

MARK = [240, 40, 30, 255]


@pytest.fixture(scope="module")
def driver():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(driver):
    """Opens a folder's report, and gives what finds its elements. A console message fails."""

    def open_page(folder, **look):
        visit(driver, folder / "report.html", **look)
        return lambda selector: driver.find_elements("css selector", selector)

    yield open_page
    assert driver.get_log("browser") == []


@pytest.fixture(scope="module")
def unguarded(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unguarded")
    options = ["--controller", "unguarded", "--generator", "bdi", "--tests", "8", "--jobs", "1"]
    assert cli("run", "table", *options, "--out", folder).returncode == 1
    return folder


def texts(elements):
    return [" ".join(element.get_attribute("textContent").split()) for element in elements]


@pytest.mark.browser
@pytest.mark.parametrize("look", [{}, {"scheme": "dark", "width": 360}])
def test_a_real_failure_has_plots_an_animation_and_its_command(driver, page, unguarded, look):
    find = page(unguarded, **look)
    WebDriverWait(driver, 60).until(lambda _: find(".evidence .scatterlayer path"))
    assert any("against 0.05" in title for title in texts(find(".evidence .annotation")))
    assert texts(find(".command"))[0].startswith(f"cdv-bench replay {unguarded}/failures/")
    assert "action: tell leg" in " ".join(texts(find(".events li")))
    picture = "return document.querySelector('canvas').toDataURL()"
    at_failure = driver.execute_script(picture)
    find("[type=range]")[0].send_keys("\ue011")  # Home
    assert texts(find(".evidence output"))[0] == "0.00 s"
    assert driver.execute_script(picture) != at_failure
    find(".play")[0].click()
    WebDriverWait(driver, 60).until(lambda _: texts(find(".evidence output"))[0] != "0.00 s")
    assert driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert driver.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_replayed_evidence_fails_when_the_test_did(unguarded):
    tests = json.loads((unguarded / "summary.json").read_text())["tests"]
    html = (unguarded / "report.html").read_text()
    failed = [test["failures"].values() for test in tests if test["status"] == "failed"]
    assert failed
    for failures in failed:
        times = json.dumps(sorted(failure["time"] for failure in failures), separators=(",", ":"))
        assert f'"failures":{times}' in html


@pytest.mark.browser
def test_the_page_shows_holes_missed_lines_and_untaken_transitions(page, tmp_path):
    reported(tmp_path, [result("alpha", r2="not_checked"), result("beta", "failed", "not_checked")])
    find = page(tmp_path)
    first = ["Keeps clear", "1", "1", "0", "0", "4", "-0.04 m", "side_by_pace 1/3", "3/4"]
    assert texts(find("#requirements tbody tr:first-child td")) == first
    assert [cell.get_attribute("class") for cell in find(".heat td")] == [
        "hit",
        "hole",
        "hole",
        "ignore",
    ]
    assert texts(find(".source .missed")) == ['4 return "go"']
    assert texts(find(".source .partial em")) == ["never goes to 4"]
    assert texts(find(".machine .untaken text")) == ["jam"]
    assert "The hinge has no play." in texts(find("#assumptions li"))
    assert "certify nothing" in find("#assumptions")[0].text
    Select(find("#code select")[0]).select_by_index(1)
    assert len(find(".source .other")) == 1
    find("#tests input")[0].send_keys("ALP")
    assert texts(find("#tests td")) == ["alpha", "passed", "10.0", "✓", "·"]


@pytest.mark.browser
def test_an_interrupted_campaigns_page_says_so_and_keeps_its_failure(page, tmp_path):
    reported(tmp_path, [result("alpha"), result("beta", "failed")], finished=False, planned=9)
    find = page(tmp_path)
    assert texts(find("h1 .badge")) == ["Partial"]
    assert any("stopped after 2 of 9 tests" in text for text in texts(find(".reasons li")))
    assert "beta" in find("#failures")[0].text


@pytest.mark.browser
def test_a_merged_page_has_every_shards_tests_plots_and_inputs(driver, page, tmp_path):
    setup = doorbells.setup("startled")
    shards = [doorbells.run(setup, tmp_path / n, tests=30, shard=f"{n}/2") for n in "12"]
    with (
        Store(shards[0]) as one,
        Store(shards[1]) as two,
        created(tmp_path / "all", merged_header([one, two]), one.description) as whole,
    ):
        merge([one, two], whole)
        assert write_reports(whole).evidence
    find = page(tmp_path / "all")
    WebDriverWait(driver, 60).until(lambda _: find(".evidence .scatterlayer path"))
    assert texts(find("header dd"))[0] == "30"
    assert "1/2, 2/2" in texts(find("header dd"))
    assert "What reached the controller in 30 tests" in find("#unshown")[0].text


@pytest.mark.browser
def test_markup_in_names_stays_text(driver, page, tmp_path):
    reported_with_markup(tmp_path)
    find = page(tmp_path)
    for fold in find("details:has(.evidence):not([open]) summary"):
        fold.click()
    WebDriverWait(driver, 60).until(lambda _: find(".annotation"))
    assert find("img") == []
    assert "<b>name</b>" in texts(find(".evidence text"))
    for place in (
        "h1",
        "#requirements .text",
        ".annotation",
        ".events li",
        "#tests tbody",
        ".state",
    ):
        assert 'script><img src=x onerror="document.title=1">&amp;' in texts(find(place))[0]


def until(driver, condition):
    return WebDriverWait(driver, 60).until(lambda _: condition())


@pytest.mark.browser
def test_the_code_filter_keeps_continuation_lines_and_filters_hold_after_back(
    driver, page, tmp_path
):
    source = (
        'def act(near):\n    if near:\n        return (\n            "stop")\n    return "go"\n'
    )
    reported(tmp_path, [result("alpha"), result("beta")], bench=description(sources={FILE: source}))
    find = page(tmp_path)
    Select(find("#code select")[0]).select_by_index(1)
    find("#tests input")[0].send_keys("alp")
    assert texts(find(".source .other")) == ['5 return "go"']
    driver.execute_script("addEventListener('unload', () => {})")  # so that Back loads it anew
    driver.get("about:blank")
    driver.back()
    until(driver, lambda: len(find(".source .other")) == len(find("#tests tbody tr")) == 1)


@pytest.mark.browser
def test_any_test_opens_and_its_command_replays_it_from_a_moved_folder(
    driver, page, unguarded, tmp_path, cli
):
    moved = shutil.copytree(unguarded, tmp_path / "Ann's results")
    find = page(moved)
    assert shlex.split(texts(find(".command"))[0])[2].startswith(f"{moved}/failures/")
    assert find("#failures p a[href^='#test=']")
    link = find("#tests tbody a")[-1]
    link.send_keys(Keys.ENTER)
    until(driver, lambda: find("dialog[open]"))
    assert texts(find("dialog h2")) == [f"{link.text} passed"]
    assert texts(find("dialog h3")) == ["Requirements", "Actions", "Draws", "Bins"]
    assert "tell leg" in texts(find("dialog td"))
    (command,) = texts(find("dialog .command"))
    find("dialog .copy")[0].send_keys(Keys.ENTER)
    ActionChains(driver).send_keys(Keys.ESCAPE).perform()
    find("#tests input")[0].send_keys(Keys.CONTROL, "v")
    assert find("#tests input")[0].get_attribute("value") == command
    again = cli(*shlex.split(command)[1:], "--out", tmp_path / "again")
    assert "same trace as the stored test" in again.stdout
    find = page(tmp_path / "again")
    until(driver, lambda: find("#passes .scatterlayer path"))
    assert "has no test named 'nobody'" in cli("replay", moved, "--test", "nobody").stderr


@pytest.mark.browser
def test_a_failed_count_leads_to_its_failure_and_the_plots_follow_the_player(
    driver, page, unguarded
):
    find = page(unguarded)
    (link,) = find("[data-failure-of=R3]")
    link.send_keys(Keys.ENTER)
    (jump,) = find(":target [data-time]")
    moment = texts(find(":target output"))[0]
    assert jump.text == f"R3 fails at {moment}"
    span = "return document.querySelector(':target .plot').layout.xaxis.range"
    assert driver.execute_script(span)[0] == 0
    driver.execute_script("document.querySelector(':target .evidence').player.showSpan([0, 0.5])")
    find(":target [type=range]")[0].send_keys(Keys.HOME)
    jump.send_keys(Keys.ENTER)
    assert texts(find(":target output")) == [moment]
    start, end = driver.execute_script(span)
    assert 0 < start < float(moment.split()[0]) < end
    find(":target .events button")[0].send_keys(Keys.DOWN)
    assert driver.switch_to.active_element == find(":target .events button")[1]
    names = "return Object.keys(document.querySelector('.evidence').player.viewer.animation.people)"
    assert driver.execute_script(names) == ["person"]
    assert "R4" in texts(find("#passes .badge"))


@pytest.mark.browser
def test_no_width_hides_a_column_of_the_requirements(driver, page, tmp_path):
    name = "side_by_pace_" * 8
    point = description().points[0].model_copy(update={"name": name})
    requirement = RequirementInfo(id="R1", text="Keeps clear " * 20, unit="m", bins=[name])
    reported(tmp_path, [result("a")], bench=description(requirements=[requirement], points=[point]))
    for width in (820, 1170, 1900):
        (table,) = page(tmp_path, width=width)("#requirements .scroll")
        assert table.get_property("scrollWidth") <= table.get_property("clientWidth")


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_printing_shows_every_fold_and_test_in_dark_ink(driver, page, tmp_path, scheme):
    reported(tmp_path, [result(f"t{number}", "failed") for number in range(30)])
    find = page(tmp_path, scheme=scheme)
    closed = len(find("details:not([open])"))
    driver.execute_script("""addEventListener("beforeprint", () => window.onPaper = [
        all("details:not([open])").length, all("#tests tbody tr").length,
        getComputedStyle(document.body).color,
        all(".curves .main-svg")[0].getAttribute("width")])""")
    pdf = b64decode(driver.execute_cdp_cmd("Page.printToPDF", {})["data"])
    # The colour that each fill or letter is painted in: the dark theme's ink and card never are.
    streams = re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL)
    painted = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", b"".join(map(decompress, streams)))
    colours = {tuple(round(255 * float(share)) for share in colour) for colour in painted}
    assert (27, 35, 48) in colours
    assert not colours & {(227, 232, 240), (26, 32, 42)}
    assert driver.execute_script("return onPaper") == [0, 30, "rgb(27, 35, 48)", "660"]
    assert len(find("details:not([open])")) == closed > 0
    assert len(find("#tests tbody tr")) == 25


@pytest.mark.browser
@pytest.mark.parametrize(("targets", "curve"), [(["R1"], [-0.04]), (["R1", "R2"], [1, -0.2])])
def test_a_search_shows_margins_with_their_own_sign_and_short_histories(
    driver, page, tmp_path, targets, curve
):
    case = {"utility": 0.04, "measures": {}, "missed": ["R1"], "draws": {}, "history": ["go"] * 200}
    search = {
        "objective": f"minimise the margin of {', '.join(targets)}",
        "strategy": "guided",
        "simulations": 2,
        "generations": [{"simulations": 2, "best": 0.04, "mean": None}],
        "worst": [case | {"test": test, "target": target} for test in "ba" for target in targets],
        "first_missed": {},
    }
    reported(tmp_path, [result("a"), result("b", "failed")], sections={"search": search})
    find = page(tmp_path)
    until(driver, lambda: find("#section-1 .scatterlayer path"))
    assert texts(find("#section-1 td.number"))[0] == "-0.04 m"
    assert find("#section-1 .curves > div")[0].get_property("data")[0]["y"] == curve
    assert "utility" not in find("#section-1")[0].text.lower()
    assert find("#section-1")[0].size["height"] < 1300
    first, folded = find("#section-1 .listing")
    assert not folded.is_displayed()
    first.send_keys(Keys.END)
    until(driver, lambda: first.get_property("scrollTop") > 3000)


@pytest.mark.browser
def test_a_hole_names_its_axes_and_leads_to_its_map_and_its_nearest_test(page, tmp_path):
    hole = {"kind": "bin", "group": "side_by_pace", "name": "in/fast", "why": "too slow"}
    hole["nearest_test"] = "a"
    holes = {"ending": "budget", "goals": 3, "open": 1, "progress": [2], "holes": [hole]}
    reported(tmp_path, [result("a")], sections={"holes": holes})
    links = page(tmp_path)("#section-1 td a")
    assert texts(links) == ["bin side_by_pace in/fast (side/pace)", "a"]
    assert [link.get_dom_attribute("href") for link in links] == ["#point-0", "#test=a"]


@pytest.mark.browser
def test_the_scene_shows_a_hole_in_a_mesh_and_marks_a_link_at_its_failure(driver, page, tmp_path):
    ring = torus(1, 0.25, major_sections=80, minor_sections=40)
    points, faces = simplified(Surface(np.array(ring.triangles)), 600)
    assert 100 < len(faces) <= 600
    shape = {"frame": "ring", "radius": 0, "colour": "rgb(0 0 255)", "furniture": False}
    animation = {
        "times": [0],
        "poses": {"ring": [[0, 0, 0, 1, 0, 0, 0]]},
        "shapes": [shape | {"points": points.tolist(), "faces": faces.tolist()}],
        "view": {"follow": "ring", "offset": [0, 0, 0], "reach": 2},
    }
    evidence = {"duration": 2, "failures": [1.5], "window": [0, 2], "plots": [], "events": []}
    evidence |= {"animation": animation, "pairs": [{"time": 1.5, "links": ["ring", "hand"]}]}
    reported(tmp_path, [result("a", "failed")], sections={"evidence": {"a": evidence}})
    page(tmp_path)
    across = """const { viewer } = all(".evidence")[0].player, { width, height } = viewer.canvas;
        Object.assign(viewer, { pitch: Math.PI / 2 }).show(arguments[0]);
        const copy = new OffscreenCanvas(width, height).getContext("2d");
        copy.drawImage(viewer.canvas, 0, 0);
        return [...copy.getImageData(0, height / 2, width, 1).data]"""
    before, then = (np.reshape(driver.execute_script(across, time), (-1, 4)) for time in (0, 1.5))
    blue = (before[:, 0] == 0) & (before[:, 2] > 100)
    assert blue.any()
    assert not blue[len(blue) // 2 + 10]
    assert MARK in then.tolist()
    assert MARK not in before.tolist()


@pytest.mark.browser
def test_each_failed_requirement_has_its_own_limit_and_moment_long_after_the_start(
    driver, page, tmp_path
):
    limits, failed_at = {"R1": 0.5, "R2": 0.1}, {"R1": 50, "R2": 90}
    both = [Requirement(id, "Keeps clear", always(signal("gap") > limits[id])) for id in limits]
    trace = Trace(np.array([0, 100 * SECOND]), {"gap": np.array([1.0, 0.0])})
    evidence = {"duration": 100, "failures": [50, 90], "failed_at": failed_at, "window": [42, 53]}
    evidence |= {"plots": plots(both, trace, (42, 53)), "events": [], "animation": None}
    reported(tmp_path, [result("a", "failed", "failed")], sections={"evidence": {"a": evidence}})
    find = page(tmp_path)
    until(driver, lambda: find(".evidence .scatterlayer path"))
    assert texts(find(".annotation")) == ["R1: gap, against 0.5", "R2: gap, against 0.1"]
    dashed, marked, span = (
        driver.execute_script("""const { data, layout } = all(".evidence .plot")[0];
        return [data.filter(({ line }) => line.dash).map(({ yaxis, y }) => [yaxis, y[0]]),
            layout.shapes.map(({ x0 }) => x0), layout.xaxis.range]""")
    )
    assert dashed == [["y2", 0.5], ["y3", 0.1]]
    assert marked == [50, 90]
    assert span[0] == 0 < 90 < span[1]
    find("[data-failure-of=R2]")[0].click()
    assert texts(find(".evidence output")) == ["90.00 s"]


@pytest.fixture(scope="module")
def recorded(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("Ann's bags")
    late = doorbells.scenario(doorbells.setup("tired"), "ring", "ring", "ring")
    (folder / "late.json").write_text(late.to_text())
    assert cli("replay", "late.json", "--record", "late.mcap", cwd=folder).returncode == 1
    steps = "<send>action(ring)</send><toFac timeout='2'>answer(never)</toFac>"
    (folder / "late.otml").write_text(f"<testcase>{steps}</testcase>")
    return folder


@pytest.mark.browser
@pytest.mark.parametrize(
    ("command", "jump"),
    [
        (["check", doorbells.BENCH, "late.mcap"], "R1 fails"),
        (["script", "late.otml", "--bench", doorbells.BENCH], "The script fails"),
    ],
)
def test_a_recording_or_a_script_has_plots_its_hash_and_a_command_that_works_anywhere(
    driver, page, cli, recorded, tmp_path, command, jump
):
    assert cli(*command, "--set", "most_rings=5", "--out", tmp_path / "a", cwd=recorded).returncode
    find = page((tmp_path / "a").rename(tmp_path / "moved"))
    until(driver, lambda: find("#failures .scatterlayer path"))
    assert find("#failures [data-time]")[0].text.startswith(jump)
    (given,) = (recorded / word for word in command if str(word).startswith("late"))
    assert sha256(given.read_bytes()).hexdigest() in texts(find("#provenance td"))
    find("#tests tbody a")[0].click()
    until(driver, lambda: find("dialog[open] .copy"))
    (again,) = texts(find("dialog .command"))
    assert texts(find("#failures .command")) == [again]
    assert cli(*shlex.split(again)[1:], "--out", tmp_path / "b").returncode == 1
    assert doorbells.summary(tmp_path / "b") == doorbells.summary(tmp_path / "moved")


@pytest.mark.browser
def test_a_mutant_leads_to_its_line_and_to_the_test_that_killed_it(page, tmp_path):
    counts = {"total": 1, "killed": 1, "survived": 0, "equivalent": 0}
    mutant = {"id": "m", "file": FILE, "line": 3, "operator": "math", "status": "killed"}
    score = counts | {"percent": 100, "raw_percent": 100, "minimum": None, "stale": []}
    score |= {"by_operator": {}, "by_requirement": {"R1": 1}}
    score["mutants"] = [mutant | {"tests": 1, "killed_in": "a", "killed_by": ["R1"]}]
    reported(tmp_path, [result("a")], sections={"mutation": score})
    find = page(tmp_path)
    line, test = find("#section-1 td a")
    assert test.get_dom_attribute("href") == "#test=a"
    line.click()
    assert texts(find(".source > div:has(:target)")) == ['3 return "stop"']


def test_ten_thousand_tests_leave_room_for_evidence_within_10_mb(tmp_path):
    passing, failing = result("a"), result("b", "failed")
    kinds = (failing, broken("c"), *[passing] * 48)
    results = (kinds[i % 50].model_copy(update={"name": f"random_{i}"}) for i in range(10_000))
    assert len(reported(tmp_path, results).tally.rows) == 10_000
    size = (tmp_path / "report.html").stat().st_size + MOST_BYTES
    assert size < 8_000_000
    assert size + MOST_PASS_BYTES + MOST_REPLAYS * MOST_VIEW_BYTES < 10_000_000
