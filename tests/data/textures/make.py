"""Writes the small textures beside this file, which the tests damage. It needs OpenImageIO."""

from pathlib import Path

import OpenImageIO as oiio

FOLDER = Path(__file__).parent


def checks(channels: int, kind: str) -> oiio.ImageBuf:
    image = oiio.ImageBuf(oiio.ImageSpec(24, 20, channels, kind))
    oiio.ImageBufAlgo.checker(image, 8, 8, 1, (0.9, 0.2, 0.1, 1), (0.1, 0.3, 0.8, 0.5))
    return image


for name, image in (("levels.tx", checks(3, "uint8")), ("levels.exr", checks(4, "half"))):
    config = oiio.ImageSpec()
    config.tile_width = config.tile_height = 16
    config.attribute("Software", "maketx")
    config.attribute("wrapmodes", "periodic,clamp")
    oiio.ImageBufAlgo.make_texture(oiio.MakeTxTexture, image, str(FOLDER / name), config)

for name, image, compression in (
    ("lzw.tif", checks(2, "uint16"), "lzw"),
    ("packbits.tif", checks(1, "uint8"), "packbits"),
    ("deep.png", checks(3, "uint16"), "zip"),
):
    image.specmod().attribute("compression", compression)
    image.write(str(FOLDER / name))
