import pytest
from browser import chromium, visit
from sensor_yard import yard

pytestmark = [pytest.mark.browser, pytest.mark.opengl]

BENCH = """
from math import nan
from cdv_bench import *

TYPES = {"depth": "Image", "colour": "Image", "scan": "LaserScan", "cloud": "PointCloud2"}
bench = Bench(
    "yard",
    world="yard.sdf",
    channels=[Channel(n, f"/{n}", f"sensor_msgs/{t}", "input", sampled=True, required=False)
              for n, t in TYPES.items()],
    controllers={"idle": Controller(plain="idle.py:idle")},
    parts=[
        DepthCamera("depth", "head", width=64, height=48, rate=10, faults=[Delay(0.25)]),
        Camera("colour", "head", width=64, height=48, rate=2),
        LaserScan("scan", "head"),
        Lidar3d("cloud", "head", beams=120, rate=5, faults=[BadBeams(nan, 1.0, longest=9.0)]),
    ],
    actions=[Action("wait", lambda stage: stage.sleep(1.5))],
    requirements=[Requirement("R1", "It is early", always(now < 1.215))],
    suite=Suite(Batch("only", [["wait"]])),
    duration=2.0,
)
"""
# The colour at a share of the way across and down an image or a canvas.
COLOUR_AT = """
const [source, across, down] = arguments;
const pen = new OffscreenCanvas(200, 200).getContext("2d");
pen.drawImage(source, 0, 0, 200, 200);
return [...pen.getImageData(200 * across, 200 * down, 1, 1).data];
"""


@pytest.fixture(scope="module")
def results(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    yard(folder)
    (folder / "bench.py").write_text(BENCH)
    (folder / "idle.py").write_text("def idle(port):\n    port.sleep(9)\n")
    done = cli("run", "bench.py", "--jobs", "1", "--out", "out", cwd=folder)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "repeatable bit for bit" in done.stdout
    return folder / "out"


@pytest.fixture(scope="module")
def driver():
    with chromium() as opened:
        yield opened


@pytest.mark.parametrize("look", [{}, {"scheme": "dark", "width": 360}])
def test_a_failure_shows_what_each_camera_and_lidar_gave_the_controller(driver, results, look):
    visit(driver, results / "report.html", **look)
    depth, colour, scan, cloud = driver.find_elements("css selector", "details[open] figure")

    def colour_at(figure, tag, across, down):
        return driver.execute_script(COLOUR_AT, figure.find_element("tag name", tag), across, down)

    assert "Read at 0.90 s and received at 1.15 s. It is the latest, and 0.32 s old." in depth.text
    assert "nearest 1.77 m" in scan.text
    assert "Fault: nan" in cloud.text
    assert "Fault" not in scan.text
    assert depth.find_element("css selector", ".scale span").text == "1.4 m"  # the floor

    # The green cube is ahead and to the left, before the red wall.
    assert sum(colour_at(depth, "img", 0.35, 0.5)) > sum(colour_at(depth, "img", 0.65, 0.5))
    (red, green, *_), wall = colour_at(colour, "img", 0.3, 0.5), colour_at(colour, "img", 0.7, 0.5)
    assert green > 2 * red
    assert wall[0] > 2 * wall[1]
    # At a reach of 8 m, the beams cross the floor 2.6 m ahead on the right, and not on the left.
    assert colour_at(scan, "canvas", 0.545, 0.345)[3] > 0
    assert colour_at(scan, "canvas", 0.455, 0.345)[3] == 0

    picture = "return arguments[0].querySelector('canvas').toDataURL()"
    before = driver.execute_script(picture, cloud)
    cloud.find_element("css selector", "[aria-label='Show nearer']").click()
    assert driver.execute_script(picture, cloud) != before

    driver.find_element("css selector", "details[open] [type=range]").send_keys("\ue011")  # Home
    assert "Nothing had arrived yet." in depth.text
    assert not depth.find_element("tag name", "img").is_displayed()
    assert driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert driver.get_log("browser") == []
