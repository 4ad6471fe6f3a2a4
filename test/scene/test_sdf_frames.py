"""Poses, axes, masses and actors' paths, against Gazebo's own libraries."""

from itertools import count

import numpy as np
import pytest
import sdf_oracle
from hypothesis import given, settings, strategies as st

from cdv_bench.scene.elements import words
from cdv_bench.scene.scene import load_scene

pytestmark = pytest.mark.gazebo
BOX = "<geometry><box><size>1 2 3</size></box></geometry>"


class Writer:
    """A random world. A pose is relative to an earlier frame, and then the order is shuffled."""

    def __init__(self, random, folder):
        self.random, self.folder, self.numbers = random, folder, count()

    def name(self, kind):
        return f"{kind}{next(self.numbers)}"

    def maybe(self, template, names):
        return template.format(self.random.choice(names)) if names and self.chance() else ""

    def chance(self):
        return self.random.random() < 0.6

    def values(self, how_many):
        return " ".join(f"{self.random.uniform(-3, 3):.3f}" for _ in range(how_many))

    def pose(self, frames):
        form = self.random.choice(["", "degrees='true'", "rotation_format='quat_xyzw'"])
        turn = np.array(self.values(4 if "quat" in form else 3).split(), dtype=float)
        turn /= np.linalg.norm(turn) if "quat" in form else 1  # libsdformat would not scale it
        numbers = f"{self.values(3)} {words(turn.tolist())}"
        return f"<pose {self.maybe('relative_to={!r}', frames)} {form}>{numbers}</pose>"

    def nested(self, depth, outer):
        """A model or an include, the frames that it adds, and its links."""
        name = self.name("model")
        body, frames, links = self.body(depth + 1)
        way = self.random.choice(["inline", "include", "merge" if depth else "include"])
        prefix = "" if way == "merge" else f"{name}::"
        if way == "inline":
            placement = self.maybe("placement_frame={!r}", frames)
            text = f"<model name='{name}' {placement}>{self.pose(outer)}{body}</model>"
        else:
            model = f"<model name='{self.name('file')}'>{self.pose([])}{body}</model>"
            (file := self.folder / f"{name}.sdf").write_text(f"<sdf version='1.10'>{model}</sdf>")
            placement = self.maybe("<placement_frame>{}</placement_frame>", frames)
            pose = self.pose(outer) + placement if self.chance() else ""
            text = f"<include merge='{str(way == 'merge').lower()}'><uri>{file}</uri>"
            text += f"<name>{name}</name>{pose}</include>"
        own = [name] if prefix else []
        return (
            text,
            [*own, *(prefix + frame for frame in frames)],
            [prefix + link for link in links],
        )

    def body(self, depth):
        """Its text, its frames, and its links, the first of which is the root of the rest."""
        parts, frames, links = [], [], []
        for kind in ["link", *self.random.choices(["link", "frame", "model"], k=3)]:
            name = self.name(kind)
            if kind == "link":
                collision = f"<collision name='c'>{self.pose(frames)}{BOX}</collision>"
                parts.append(f"<link name='{name}'>{self.pose(frames)}{collision}</link>")
                new_frames = new_links = [name]
            elif kind == "model" and depth < 3:
                text, new_frames, new_links = self.nested(depth, frames)
                parts.append(text)
            else:
                carrier = self.maybe("attached_to={!r}", frames)
                parts.append(f"<frame name='{name}' {carrier}>{self.pose(frames)}</frame>")
                new_frames, new_links = [name], []
            frames += new_frames
            if links and new_links and self.chance():
                parts.append(self.joint(self.random.choice(links), new_links[0], frames))
            links += new_links
        self.random.shuffle(parts)
        return "".join(parts), frames, links

    def joint(self, parent, child, frames):
        name, kind = self.name("joint"), self.random.choice(["revolute", "prismatic", "fixed"])
        axis = (
            f"<axis><xyz {self.maybe('expressed_in={!r}', frames)}>{self.values(2)} 1</xyz></axis>"
        )
        ends = f"<parent>{parent}</parent><child>{child}</child>"
        text = f"<joint name='{name}' type='{kind}'>{ends}{self.pose(frames)}{axis}</joint>"
        frames.append(name)
        return text

    def world(self):
        parts, frames = [f"<frame name='mark'>{self.pose([])}</frame>"], ["mark"]
        for _ in range(2):
            text, added, _ = self.nested(0, frames)
            parts.insert(0, text)
            frames += added
        return f"<sdf version='1.10'><world name='w'>{''.join(parts)}</world></sdf>"


def difference(path, text):
    path.write_text(text)
    expected = sdf_oracle.theirs(sdf_oracle.load(path))
    return sdf_oracle.largest_difference(expected, sdf_oracle.ours(load_scene(path)))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=True))
def test_every_link_shape_and_axis_is_where_libsdformat_has_it(tmp_path_factory, random):
    folder = tmp_path_factory.mktemp("world")
    assert difference(folder / "w.sdf", Writer(random, folder).world()) < 1e-6


@pytest.mark.parametrize("version", ["1.4", "1.5", "1.6", "1.7"])
@pytest.mark.parametrize("flag", ["", "<use_parent_model_frame>1</use_parent_model_frame>"])
def test_an_axis_is_in_the_frame_that_its_files_version_means(tmp_path, version, flag):
    text = f"""<sdf version="{version}"><world name="w"><model name="m"><link name="a"/>
      <link name="b"><pose>1 2 3 0.4 0.5 0.6</pose></link>
      <joint name="j" type="revolute"><parent>a</parent><child>b</child>
        <axis><xyz>0 1 0</xyz>{flag if version != "1.4" else ""}</axis></joint>
    </model></world></sdf>"""
    assert difference(tmp_path / "w.sdf", text) < 1e-9


SOLIDS = "".join(
    f"<collision name='c{n}'><pose>{n / 5} 0.1 0 {n} 0.3 0</pose>{extra}"
    f"<geometry>{solid}</geometry></collision>"
    for n, (solid, extra) in enumerate(
        [
            ("<box><size>0.1 0.2 0.3</size></box>", "<density>200</density>"),
            ("<sphere><radius>0.2</radius></sphere>", ""),
            ("<cylinder><radius>0.1</radius><length>0.5</length></cylinder>", ""),
            ("<capsule><radius>0.3</radius><length>0.4</length></capsule>", ""),
            ("<ellipsoid><radii>0.1 0.2 0.3</radii></ellipsoid>", ""),
            ("<cone><radius>0.3</radius><length>0.7</length></cone>", ""),
        ]
    )
)


@pytest.mark.parametrize(
    "inertial",
    [
        "",
        "<inertial><mass>3</mass></inertial>",
        "<inertial><pose>1 0 0 0.1 0.2 0.3</pose><inertia><ixx>1.5</ixx></inertia></inertial>",
        "<inertial auto='true'/>",
        "<inertial auto='true'><density>50</density></inertial>",
        "<inertial auto='true'><mass>2</mass></inertial>",
    ],
    ids=range(6),
)
def test_a_links_mass_and_inertia_are_libsdformats(tmp_path, inertial):
    (path := tmp_path / "w.sdf").write_text(
        f"<sdf version='1.11'><world name='w'><model name='m'><link name='l'>{inertial}{SOLIDS}"
        "</link></model></world></sdf>"
    )
    root = sdf_oracle.load(path)
    expected = root.world_by_index(0).model_by_index(0).link_by_index(0).inertial()
    mass, centre, tensor = load_scene(path).link("l").inertial
    moments, place = expected.moi(), expected.pose()
    assert mass == pytest.approx(expected.mass_matrix().mass(), rel=1e-3)
    assert centre == pytest.approx([place.x(), place.y(), place.z()], abs=1e-4)
    wanted = np.array([[moments(row, column) for column in range(3)] for row in range(3)])
    assert tensor == pytest.approx(wanted, abs=1e-3 * wanted.max())


@pytest.mark.parametrize("end", [(0, 0), (-1, 2)], ids=["closed", "open"])
@pytest.mark.parametrize("tension", [0, 0.6])
def test_an_actor_goes_along_gazebos_spline(tmp_path, end, tension):
    from gz.math import Spline, Vector3d

    points, times = [(0, 0), (2, 0), (3, 2), end], [0, 1, 4, 6]
    waypoints = "".join(
        f"<waypoint><time>{time}</time><pose>{x} {y} 1 0 0 0</pose></waypoint>"
        for time, (x, y) in zip(times, points, strict=True)
    )
    (path := tmp_path / "w.sdf").write_text(
        f"<sdf version='1.9'><world name='w'><actor name='a'><script><trajectory id='0' type='walk'"
        f" tension='{tension}'>{waypoints}</trajectory></script></actor></world></sdf>"
    )
    spline, script = Spline(), load_scene(path).scripts["a"]
    spline.tension(tension)
    for x, y in points:
        spline.add_point(Vector3d(x, y, 1))
    for leg in range(3):
        expected = spline.interpolate(leg, 0.3)
        rows, _ = script.at(np.array([0.7 * times[leg] + 0.3 * times[leg + 1]]))
        assert rows[0, :2] == pytest.approx([expected.x(), expected.y()])
