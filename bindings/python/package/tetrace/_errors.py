"""An exception for each of the `tetrace` command's exit codes, and the category of its warnings."""

import inspect
import warnings
from typing import ClassVar


class Error(Exception):
    """Why a call failed. Its text names the file, the place and the cause."""

    exit_code: ClassVar[int] = 1
    """What the `tetrace` command would exit with."""


class BugError(Error):
    """Tetrace itself is at fault."""

    exit_code = 1


class UsageError(Error, ValueError):
    """An argument is wrong."""

    exit_code = 2


class InputError(Error):
    """A shot's keys, its files or the values in its arrays are wrong."""

    exit_code = 3


class ValidationError(Error):
    """A shot has failed `validate`."""

    exit_code = 4


class DeviceError(Error):
    """The device is missing or unfit."""

    exit_code = 5


class OutOfMemoryError(Error, MemoryError):
    """The work does not fit in the host's memory or the device's, or a thread could not start."""

    exit_code = 6


class WriteError(Error, OSError):
    """A file could not be written. No part of it is left."""

    exit_code = 7


class CancelledError(Error):
    """`Renderer.cancel` has stopped the call. Ctrl-C raises `KeyboardInterrupt` instead."""

    exit_code = 130


class TetraceWarning(UserWarning):
    """Something has been left out or approximated, or has gone wrong without stopping the work."""


_BY_EXIT_CODE = {kind.exit_code: kind for kind in Error.__subclasses__()}


def of_exit_code(exit_code: int, message: str) -> Error:
    return _BY_EXIT_CODE[exit_code](message)


def warn(message: str) -> None:
    """Gives a warning at the line that called into this package."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, TetraceWarning, stacklevel=level)
