"""A shot's keys, and the file that they came from."""

import codecs
import os
import pathlib
from typing import Any, NamedTuple, Self

from . import _tetrace
from ._arguments import Path
from ._errors import InputError, UsageError
from ._keys import to_text

STAGE_EXTENSIONS = (".usd", ".usda", ".usdc", ".usdz", ".abc")

# What errors call a shot that has no file.
UNNAMED = "<shot>"


class _Source(NamedTuple):
    """The file that a shot was opened from."""

    path: pathlib.Path
    # Its own text. A stage has none.
    text: str | None
    # What `to_text` made of its keys before any edit.
    unedited: str


def _read_text(path: pathlib.Path) -> str:
    try:
        # A device or a pipe could go on for ever.
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a file")
        data = path.read_bytes()
    except OSError as cause:
        raise InputError(f"{path}: cannot be read: {cause.strerror}") from cause
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


class Shot(dict[str, Any]):
    """The keys of a shot file, as a dict: `Shot(render={"spp": 16}, assets={...}, scatter=[...])`.

    An asset's `file` may be a `Mesh`, and a scatter's `table` or `tracks` a dict of arrays. Nothing is checked or read
    until a `Renderer` or `validate` is given the shot, and later changes do not reach those.

    Paths are relative to the file that it was opened from, or else to the working folder.
    """

    _source: _Source | None = None

    @classmethod
    def open(cls, path: Path) -> Self:
        """Reads the keys of a shot file. A USD or Alembic file gives a shot with only its `stage`."""
        file = pathlib.Path(path).absolute()
        text = None
        if file.suffix.lower() in STAGE_EXTENSIONS:
            shot = cls(stage={"file": file.name})
        elif file.suffix.lower() == ".toml":
            text = _read_text(file)
            shot = cls(_tetrace.from_toml(text, file))
        else:
            raise UsageError(
                f"{path} is neither a .toml nor a stage; "
                "give a model to a Renderer by its path, or to a shot as an asset's `file`"
            )
        shot._source = _Source(file, text, to_text(shot))
        return shot


def add_shot(job: _tetrace.Job, shot: Shot | Path) -> tuple[Path, str | None]:
    """Copies a shot's arrays into a job. Returns its path, and its text unless that is to be read from there."""
    if isinstance(shot, str | os.PathLike):
        # Textures are read as rays need them, by when the working folder may be another.
        is_builtin = os.fspath(shot).startswith("builtin:")
        return (shot if is_builtin else pathlib.Path(shot).absolute()), None
    if not isinstance(shot, Shot):
        raise TypeError(f"a shot must be a tetrace.Shot or a path, and not {type(shot).__name__}")

    text = to_text(shot, job)
    source = shot._source
    if source is None:
        return pathlib.Path(UNNAMED).absolute(), text
    # With its own text, its errors show the file's lines, and its frames are those that the command would make.
    if text == source.unedited:
        return source.path, source.text
    return source.path.with_name(f"{source.path.name} (edited)"), text
