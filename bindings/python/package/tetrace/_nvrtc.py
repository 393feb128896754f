"""Lets the native half find NVRTC in NVIDIA's pip packages, whose folders are on no library path.

It asks for the library by its bare name, and the system answers with one of that name that is loaded already.
"""

import ctypes
import functools
import sys
from pathlib import Path

# Each package's folder under `site-packages`, and its major version.
PACKAGES = {"nvidia/cu13/lib": 13, "nvidia/cuda_nvrtc/lib": 12}


@functools.cache
def load() -> None:
    """Loads each version that is installed. If none will do, the device's error says what to install."""
    for package, major in PACKAGES.items():
        candidates = (Path(entry, package, f"libnvrtc.so.{major}") for entry in sys.path if entry)
        library = next((path for path in candidates if path.is_file()), None)
        if library is None:
            continue
        # NVRTC asks for its built-ins by their bare name too.
        for path in [*library.parent.glob(f"libnvrtc-builtins.so.{major}.*"), library]:
            try:
                ctypes.CDLL(str(path))
            except OSError:
                break
