"""Merges deep EXRs with OpenImageIO and flattens them, and prints the result with the most samples in a pixel.

Usage: oiio_deep.py FILE...
"""

import functools
import json
import sys

import OpenImageIO as oiio

layers = [oiio.ImageBuf(name) for name in sys.argv[1:]]
merged = functools.reduce(oiio.ImageBufAlgo.deep_merge, layers)
flat = oiio.ImageBufAlgo.flatten(merged)
assert merged.deep and not flat.has_error, flat.geterror()

pixels = flat.get_pixels(oiio.FLOAT)
found = {name: pixels[..., flat.spec().channelindex(name)].ravel().tolist() for name in "RGBA"}
data = merged.deepdata()
most = max(data.samples(pixel) for pixel in range(data.pixels))
print(json.dumps(found | {"most_samples": most, "corner": [flat.spec().x, flat.spec().y]}))
