"""Builds the wheel and the ament_python package, which lay their data out alike."""

from pathlib import Path

from setuptools import find_packages, setup

SHARED_FOLDERS = ("agents", "launch", "models", "worlds")


def shared_files() -> list[tuple[str, list[str]]]:
    """Each data file, with the folder under the install prefix that it goes to."""
    return [
        (f"share/cdv_bench/{path.parent.as_posix()}", [path.as_posix()])
        for folder in SHARED_FOLDERS
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]


setup(
    name="cdv_bench",
    version="0.1.0",
    description="Coverage-driven verification of robot controllers that work next to people",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["cdv_bench", "cdv_bench.*"]),
    package_data={
        "": ["py.typed", "*.pyi", "*.c", "*.gt", "*.toml", "*.xml", "templates/*", "library/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cdv_bench"]),
        ("share/cdv_bench", ["package.xml"]),
        *shared_files(),
    ],
    install_requires=[
        "backports.zstd>=1; python_version < '3.14'",
        "beautifulsoup4>=4.10",
        "coverage>=7.4,<8",
        "greenlet>=3",
        "jinja2>=3.1",
        "lazy-loader>=0.3",
        "lz4>=4",
        "markupsafe>=2",
        "mujoco-core>=4.2",
        "numpy>=1.26",
        "pillow>=10",
        "plotly>=5",
        "psutil>=5.9",
        "pycollada>=0.8",
        "pydantic>=2.8",
        "pygments>=2",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.11",
        "scipy>=1.11",
        "standalone-smach>=0.0.9",
        "threadpoolctl>=3.1",
        "trimesh>=4.6",
        "typer>=0.16",
        "xacro>=2",
    ],
    extras_require={
        "camera": ["pyopengl>=3.1.7"],
        "cluster": ["dask[distributed]", "tornado>=6"],
        "test": ["hypothesis", "pytest<9", "pytest-timeout", "pytest-xdist", "selenium"],
    },
    entry_points={
        "console_scripts": ["cdv-bench = cdv_bench.cli.main:main"],
        "pytest11": ["cdv_bench = cdv_bench.testing.plugin"],
        "cdv_bench.benches": [
            "cobot = cdv_bench.benches.cobot.bench:bench",
            "corridor = cdv_bench.benches.corridor.bench:bench",
            "table = cdv_bench.benches.table.bench:bench",
        ],
    },
)
