"""Usage: memory.py TETRACE FOLDER DEVICE [SHOT...]

Prints a table of the host memory that Tetrace estimates for one frame, beside the peak that the kernel measured.
Without any SHOT it takes several kinds of shot of its own, which it writes to FOLDER. Nothing is cooked beforehand.
"""

import json
import sys
from pathlib import Path

from measure import usage_of, write_apart

COPIES = 2_000_000
SMALL = "render = { size = [64, 36] }\ncamera = { position = [0, 9, 30], look_at = [0, 0, 0] }\n"
WIND = "wind = { strength = 0.1 }\n"


def scatter(builtin: str, triangles: int, count: int) -> str:
    asset = f"assets.a = {{ builtin = '{builtin}', triangles = {triangles} }}\n"
    return f"{SMALL}{asset}[[scatter]]\nasset = 'a'\narea = [2000, 2000]\ncount = {count}\n"


# Each kind's shot, and its flags.
KINDS = {
    "2 M rigid copies": (scatter("sphere", 100, COPIES), []),
    "2 M copies in wind": (scatter("sphere", 100, COPIES) + WIND, []),
    "2 M instances of a USD instancer": (f"{SMALL}[stage]\nfile = 'instancer.usda'\n", []),
    "20,000 skinned creatures": (scatter("creature", 30_000, 20_000), []),
    "One mesh of 5 M triangles": (scatter("sphere", 5_000_000, 1), []),
    "One tree of 1.6 M triangles in wind": (scatter("tree", 1_600_000, 1) + WIND, []),
    "4K, with passes and Cryptomatte": (
        scatter("sphere", 100, 1000),
        ["--size", "3840x2160", "--aov", "albedo,normal,depth,cryptomatte"],
    ),
    "1080p, with Open Image Denoise": (
        scatter("sphere", 100, 1000),
        ["--size", "1920x1080", "--denoise=oidn"],
    ),
}


def write_instancer(path: Path) -> None:
    positions = ", ".join(f"({3 * (index % 2000)}, 0, {-3 * (index // 2000)})" for index in range(COPIES))
    path.write_text(
        '#usda 1.0\ndef PointInstancer "Field" {\nrel prototypes = </Field/Cube>\ndef Cube "Cube" {}\n'
        f"int[] protoIndices = {[0] * COPIES}\npoint3f[] positions = [{positions}]\n}}\n"
    )


def print_row(name: str, command: list[str], folder: Path) -> None:
    report = folder / "report.json"
    outputs = ["-o", str(folder / "frame.exr"), "--report", str(report)]
    # A checkpoint after every batch keeps a second film, as any long frame does.
    peak = (
        1024 * usage_of([*command, "--frames", "1", "--spp", "2", "--checkpoint", "1e-9", *outputs]).ru_maxrss
    )
    estimate = json.loads(report.read_text())["estimated_host_bytes"]
    print(
        f"| {name} | {estimate / 1e6:,.0f} MB | {peak / 1e6:,.0f} MB | {estimate / peak - 1:+.0%} |",
        flush=True,
    )


def main() -> None:
    tetrace, folder_name, device, *shots = sys.argv[1:]
    folder = Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    render = [tetrace, "render", "--device", device]
    print("| Shot | Estimate | Peak | Error |\n|---|---|---|---|")
    for shot in shots:
        print_row(f"`{shot}`", [*render, shot], folder)
    if shots:
        return

    write_apart(write_instancer, folder / "instancer.usda")
    for name, (text, flags) in KINDS.items():
        (folder / "shot.toml").write_text(text)
        print_row(name, [*render, str(folder / "shot.toml"), *flags], folder)


if __name__ == "__main__":
    main()
