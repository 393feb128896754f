"""Usage: ocio_spaces.py FOLDER

Prints what OpenColorIO makes of some colours, as JSON: `spaces` has them in linear Rec.709 from each of many spaces of
its studio config. It also writes a small config with a LUT, FOLDER/config.ocio. `own` has the same for that config's
spaces, and `views` has what its views show of those colours in linear Rec.709.
"""

import json
import sys
from pathlib import Path
from typing import Any

import PyOpenColorIO as ocio

COLORS = [[0.8, 0.4, 0.2], [0.2, 0.4, 0.6], [0.4, 0.4, 0.4], [0.6, 0.8, 0.4]]

# MaterialX's and USD's names, and some that only a config knows.
NAMES = [
    "srgb_texture",
    "srgb_rec709_scene",
    "lin_rec709",
    "lin_rec709_scene",
    "g18_rec709",
    "g22_rec709",
    "g22_rec709_scene",
    "rec709_display",
    "acescg",
    "lin_ap1",
    "lin_ap1_scene",
    "g22_ap1",
    "srgb_ap1_scene",
    "lin_ap0_scene",
    "adobergb",
    "g22_adobergb_scene",
    "lin_adobergb",
    "srgb_displayp3",
    "srgb_p3d65_scene",
    "lin_displayp3",
    "lin_p3d65_scene",
    "lin_rec2020_scene",
    "ACEScct",
    "arri_logc4",
    "lin_ciexyzd65_scene",
]

CONFIG = """ocio_profile_version: 2
search_path: .
roles: {default: reference, scene_linear: working, aces_interchange: reference}
file_rules:
  - !<Rule> {name: film, colorspace: film, pattern: "*_film*", extension: "*"}
  - !<Rule> {name: Default, colorspace: reference}
displays:
  Monitor:
    - !<View> {name: Plain, colorspace: monitor}
    - !<View> {name: Film, colorspace: film}
colorspaces:
  - !<ColorSpace> {name: reference}
  - !<ColorSpace>
    name: working
    to_scene_reference: !<BuiltinTransform> {style: ACEScg_to_ACES2065-1}
  - !<ColorSpace>
    name: monitor
    from_scene_reference: !<ExponentTransform> {value: [2.6, 2.6, 2.6, 1], direction: inverse}
  - !<ColorSpace>
    name: film
    to_scene_reference: !<FileTransform> {src: film.spi1d, interpolation: linear}
"""
LUT = "Version 1\nFrom 0 1\nLength 5\nComponents 1\n{\n0\n0.05\n0.2\n0.6\n1.5\n}\n"


def applied(processor: Any, colors: list[list[float]]) -> list[list[float]]:
    return [
        processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS).applyRGB(color) for color in colors
    ]


def main() -> None:
    folder = Path(sys.argv[1])
    (folder / "config.ocio").write_text(CONFIG)
    (folder / "film.spi1d").write_text(LUT)
    studio = ocio.Config.CreateFromBuiltinConfig("studio-config-v4.0.0_aces-v2.0_ocio-v2.5")
    own = ocio.Config.CreateFromFile(str(folder / "config.ocio"))

    def from_own(name: str) -> Any:
        return ocio.Config.GetProcessorFromConfigs(own, name, studio, "lin_rec709")

    working = applied(ocio.Config.GetProcessorFromConfigs(studio, "lin_rec709", own, "working"), COLORS)
    views = {
        view: own.getProcessor("working", "Monitor", view, ocio.TRANSFORM_DIR_FORWARD)
        for view in ("Plain", "Film")
    }
    # MaterialX's `rec709_display` is a scene space with a power of 2.4.
    aliases = {"rec709_display": "g24_rec709"}
    results = {
        "colors": COLORS,
        "spaces": {
            name: applied(studio.getProcessor(aliases.get(name, name), "lin_rec709"), COLORS)
            for name in NAMES
        },
        "own": {name: applied(from_own(name), COLORS) for name in ("film", "working")},
        "views": {view: applied(processor, working) for view, processor in views.items()},
    }
    print(json.dumps(results))


main()
