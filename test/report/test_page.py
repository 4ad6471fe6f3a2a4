import json

import pytest
from browser import chromium, visit
from selenium.webdriver.support.ui import Select, WebDriverWait
from stored import broken, reported, reported_with_markup, result

from cdv_bench.store.sections.evidence import MOST_BYTES, MOST_REPLAYS, MOST_VIEW_BYTES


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


def test_ten_thousand_tests_leave_room_for_evidence_within_10_mb(tmp_path):
    passing, failing = result("a"), result("b", "failed")
    kinds = (failing, broken("c"), *[passing] * 48)
    results = (kinds[i % 50].model_copy(update={"name": f"random_{i}"}) for i in range(10_000))
    assert len(reported(tmp_path, results).tally.rows) == 10_000
    size = (tmp_path / "report.html").stat().st_size + MOST_BYTES
    assert size < 8_000_000
    assert size + MOST_REPLAYS * MOST_VIEW_BYTES < 10_000_000
