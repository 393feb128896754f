"""Usage: oiio_textures.py FOLDER

Has OpenImageIO write textures in many layouts, and prints a JSON object of what it then reads of them.

`texels` lists each file with its number of levels, and NAME.LEVEL.f32 has that level as RGBA. `lookups` lists filtered
lookups on a grid, whose RGB is in the file that each names.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

FOLDER = Path(sys.argv[1])
RANDOM = np.random.default_rng(1)
GRID = 24


def picture(width: int, height: int, channels: int, kind: str, is_smooth: bool = False) -> Any:
    values = RANDOM.random((height, width, channels), dtype=np.float32)
    if is_smooth:
        y, x = np.mgrid[:height, :width]
        values = np.stack([0.5 + 0.4 * np.sin(x / 23 + y / 17 + c) for c in range(channels)], axis=-1)
    if kind in ("half", "float"):
        values = values * 8
    spec = oiio.ImageSpec(width, height, channels, kind)
    if channels <= 2:
        spec.channelnames = ("Y", "A")[:channels]
        spec.alpha_channel = 1 if channels == 2 else -1
    image = oiio.ImageBuf(spec)
    image.set_pixels(oiio.ROI(), values.astype(np.float32))
    return image


def write(name: str, image: Any, tile: tuple[int, int] | None = None, **attributes: Any) -> str:
    for key, value in attributes.items():
        image.specmod().attribute(key.replace("__", ":"), value)
    if tile:
        image.set_write_tiles(*tile)
    assert image.write(str(FOLDER / name)), image.geterror()
    return name


def make_texture(name: str, image: Any, tile: int = 64, **attributes: Any) -> str:
    config = oiio.ImageSpec()
    config.tile_width = config.tile_height = tile
    for key, value in attributes.items():
        config.attribute(key.replace("__", ":"), value)
    assert oiio.ImageBufAlgo.make_texture(oiio.MakeTxTexture, image, str(FOLDER / name), config), (
        oiio.geterror()
    )
    return name


def write_all() -> list[str]:
    names = []
    for kind in ("uint8", "uint16", "half", "float"):
        half = {"tiff__half": 1}
        for channels in (1, 2, 3, 4):
            stem = f"{kind}_{channels}"
            names.append(make_texture(f"{stem}.tx", picture(150, 70, channels, kind), **half))
            for compression in ("none", "lzw", "zip", "packbits"):
                image = picture(70, 45, channels, kind)
                names.append(write(f"{stem}_{compression}.tif", image, compression=compression, **half))
        for tile in (None, (48, 16), (32, 16)):
            stem = f"{kind}_{tile[0] if tile else 'strips'}"
            names.append(
                write(f"{stem}_planes.tif", picture(70, 45, 3, kind), tile, planarconfig="separate", **half)
            )
            names.append(write(f"{stem}_big.tif", picture(70, 45, 4, kind), tile, tiff__bigtiff=1, **half))
    names.append(write("jpeg.tif", picture(70, 45, 3, "uint8", is_smooth=True), compression="jpeg:95"))
    names.append(write("straight.tif", picture(70, 45, 4, "uint8"), oiio__UnassociatedAlpha=1))
    for kind in ("half", "float"):
        for compression in ("none", "rle", "zips", "zip", "piz", "pxr24", "b44", "dwaa", "dwab"):
            stem = f"{kind}_{compression}"
            names.append(
                write(f"{stem}.exr", picture(70, 45, 3, kind, is_smooth=True), compression=compression)
            )
            image = picture(150, 70, 4, kind, is_smooth=True)
            names.append(make_texture(f"{stem}_levels.exr", image, 32, compression=compression))
        names.append(write(f"{kind}_grey.exr", picture(70, 45, 1, kind), openexr__lineOrder="decreasingY"))
        names.append(write(f"{kind}_grey_alpha.exr", picture(70, 45, 2, kind), (16, 16)))
    for channels in (1, 2, 3, 4):
        names.append(
            write(f"deep_{channels}.png", picture(70, 45, channels, "uint16"), oiio__UnassociatedAlpha=1)
        )
    names.append(write("radiance.hdr", picture(70, 45, 3, "float")))
    return names


def dump_levels(name: str) -> int:
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(FOLDER / name), config)
    level = 0
    while file.seek_subimage(0, level):
        values = file.read_image(0, level, 0, file.spec().nchannels, "float")
        if name.startswith("half") and name.endswith(".tx"):
            # Its coarser levels are written as floats, and a texture has the type of its finest.
            values = values.astype(np.float16)
        count = values.shape[2]
        color = values[..., :3] if count > 2 else values[..., [0, 0, 0]]
        alpha = values[..., -1:] if count % 2 == 0 else np.ones_like(values[..., :1])
        np.concatenate([color, alpha], axis=-1).astype(np.float32).tofile(FOLDER / f"{name}.{level}.f32")
        level += 1
    return level


def dump_lookups(name: str, side: int, level: int, wrap: str) -> dict[str, Any]:
    """Lookups at the pixels of a picture in which half a pixel covers a texel of this level."""
    system = oiio.TextureSystem()
    options = oiio.TextureOpt()
    options.interpmode = oiio.InterpMode.Bilinear
    options.mipmode = oiio.MipMode.Trilinear
    options.swrap = options.twrap = {
        "repeat": oiio.Wrap.Periodic,
        "clamp": oiio.Wrap.Clamp,
        "mirror": oiio.Wrap.Mirror,
    }[wrap]
    width = 2**level / side
    scale = 2 * GRID * width
    offset = -0.2137
    places = [offset + scale * (pixel + 0.5) / GRID for pixel in range(GRID)]
    path = str(FOLDER / name)
    values = [
        [system.texture(path, options, u, 1 - v, width, 0, 0, width, 3) for u in places] for v in places[::-1]
    ]
    result = f"{name}.{level}.{wrap}.f32"
    np.array(values, dtype=np.float32).tofile(FOLDER / result)
    return {"file": name, "wrap": wrap, "scale": scale, "offset": offset, "grid": GRID, "result": result}


def main() -> None:
    texels = {name: dump_levels(name) for name in write_all()}
    lookups = []
    for name, kind in (("a.tx", "uint8"), ("b.tx", "uint16"), ("c.exr", "half"), ("d.tx", "float")):
        make_texture(name, picture(128, 128, 3, kind), 16)
        for level, wrap in enumerate(("repeat", "mirror", "clamp", "repeat", "mirror")):
            lookups.append(dump_lookups(name, 128, level, wrap))
    print(json.dumps({"texels": texels, "lookups": lookups}))


main()
