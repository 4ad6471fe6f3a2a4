"""Writes the arm's meshes into `meshes/`. Each link is turned about its z axis from a profile."""

from pathlib import Path

import trimesh

SIDES = 16

# Each link's (radius, z) from bottom to top, in metres. All are convex, like their hulls.
PROFILES = {
    "base": [(0.085, 0.0), (0.085, 0.02), (0.07, 0.09)],
    "shoulder": [(0.068, 0.0), (0.072, 0.09), (0.06, 0.135), (0.03, 0.16)],
    "upper_arm": [(0.03, -0.06), (0.062, -0.02), (0.062, 0.03), (0.052, 0.42), (0.025, 0.455)],
    "forearm": [(0.025, -0.05), (0.05, -0.015), (0.05, 0.03), (0.042, 0.24)],
    "wrist": [(0.042, 0.0), (0.044, 0.125), (0.022, 0.16)],
    "knuckle": [(0.02, -0.038), (0.04, -0.01), (0.038, 0.07)],
    "flange": [(0.036, 0.0), (0.036, 0.02)],
    "palm": [(0.036, 0.0), (0.05, 0.06), (0.05, 0.085), (0.04, 0.095)],
}

if __name__ == "__main__":
    for name, profile in PROFILES.items():
        outline = [(0.0, profile[0][1]), *profile, (0.0, profile[-1][1])]
        mesh = trimesh.creation.revolve(outline, sections=SIDES)
        mesh.export(Path(__file__).parent / "meshes" / f"{name}.stl")
