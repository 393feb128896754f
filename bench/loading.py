"""Usage: loading.py FOLDER KIND COUNT TETRACE...

Prints the CPU seconds and the memory that each build takes to open a large input and render one small frame of it.
The input is written to FOLDER, unless it is there already. It needs usd-core.

KIND says what there are COUNT of: `samples` (frames of 50 keyed cubes), `layers` (sublayers with a cube each),
`references` (instances of one file) or `assets` (in a shot).
"""

import sys
from pathlib import Path

from measure import cost_of_frame, write_apart

CUBES = 50
ORDER = 'uniform token[] xformOpOrder = ["xformOp:translate"]'


def place(index: int) -> str:
    return f"{3 * (index % 500)}, 0, {3 * (index // 500)}"


def write_layer(path: Path, metadata: str, prims: str) -> None:
    path.write_text(f"#usda 1.0\n({metadata})\n{prims}\n")


def write_samples(path: Path, count: int) -> None:
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.CreateNew(str(path))
    stage.SetStartTimeCode(1)
    stage.SetEndTimeCode(count)
    for cube in range(CUBES):
        move = UsdGeom.Cube.Define(stage, f"/Cube{cube}").AddTranslateOp()
        for frame in range(1, count + 1):
            move.Set((3 * cube, frame * (cube + 1) % 7, frame / count), frame)
    stage.Save()


def write_layers(path: Path, count: int) -> None:
    for index in range(count):
        cube = f'def Cube "Cube{index}" {{\ndouble3 xformOp:translate = ({place(index)})\n{ORDER}\n}}'
        write_layer(path.with_name(f"{index}.usda"), "", f'def Xform "World" {{\n{cube}\n}}')
    write_layer(path, "subLayers = [" + ", ".join(f"@{index}.usda@" for index in range(count)) + "]", "")


def write_references(path: Path, count: int) -> None:
    write_layer(
        path.with_name("prop.usda"), 'defaultPrim = "Prop"', 'def Xform "Prop" {\ndef Cube "Cube" {}\n}'
    )
    arc = "(\ninstanceable = true\nreferences = @prop.usda@\n)"
    prims = (
        f'def Xform "Prop{index}" {arc} {{\ndouble3 xformOp:translate = ({place(index)})\n{ORDER}\n}}'
        for index in range(count)
    )
    write_layer(path, "", "\n".join(prims))


def write_assets(path: Path, count: int) -> None:
    asset = "[assets.a{0}]\nbuiltin = 'ground'\ntriangles = 2\n[[place]]\nasset = 'a{0}'\nposition = [{1}]\n"
    path.write_text("".join(asset.format(index, place(index)) for index in range(count)))


KINDS = {
    "samples": ("stage.usdc", write_samples),
    "layers": ("stage.usda", write_layers),
    "references": ("stage.usda", write_references),
    "assets": ("shot.toml", write_assets),
}


def main() -> None:
    folder, kind, count, *builds = sys.argv[1:]
    name, write = KINDS[kind]
    path = Path(folder) / f"{kind}_{count}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_apart(write, path, int(count))
    for tetrace in builds:
        print(f"{tetrace}, {count} {kind}: {cost_of_frame(tetrace, path, 1, [])}")


if __name__ == "__main__":
    main()
