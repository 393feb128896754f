"""Checks arguments, and gives arrays the types and the layouts that the native half copies from."""

import operator
import os
from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UsageError

Path = str | os.PathLike[str]
Device = Literal["auto", "optix", "cuda", "cpu"]
Scalar = TypeVar("Scalar", bound=np.generic)

# NumPy's letters for kinds of element.
WHOLE_KINDS = "iu"
NUMBER_KINDS = "biuf"

# The same limit as a shot file's numbers have.
MAX_MAGNITUDE = 1e15


def whole_number(value: SupportsIndex, name: str, dtype: type[np.integer[Any]] = np.int64) -> int:
    """The number, if `dtype` can hold it."""
    number = operator.index(value)
    limits = np.iinfo(dtype)
    if not limits.min <= number <= limits.max:
        raise UsageError(f"{name} must be from {limits.min} to {limits.max}")
    return number


def as_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """An array of the values. One that is an array already is not copied."""
    try:
        return np.asarray(values)
    except ValueError as cause:
        raise UsageError(f"{name} must be an array, with rows of one length") from cause


def numbers(values: ArrayLike, name: str, kinds: str = NUMBER_KINDS) -> NDArray[Any]:
    array = as_array(values, name)
    if array.size > 0 and array.dtype.kind not in kinds:
        expected = "whole numbers" if kinds == WHOLE_KINDS else "numbers"
        raise UsageError(f"{name} must be {expected}, and not {array.dtype}")
    return array


def texts(values: NDArray[Any], name: str) -> NDArray[np.str_]:
    """The same texts with a fixed width, whichever way NumPy or pandas holds them."""
    if values.dtype.kind == "U":
        return values
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8")
    if not all(isinstance(value, str) for value in values.flat):
        raise UsageError(f"{name} must be all numbers or all text")
    return np.array(values.tolist(), np.str_)


def wrong_shape(array: NDArray[Any], name: str, expected: str) -> UsageError:
    return UsageError(f"{name} must have the shape {expected}, and not {array.shape}")


def check_count(count: int, things: str, limit: int) -> None:
    """Comes before any copy is made, since an array may be a view of far less memory than it stands for."""
    if count > limit:
        raise UsageError(f"{count} {things} are over the limit of {limit}")


def packed(array: NDArray[Any], dtype: type[Scalar]) -> NDArray[Scalar]:
    """The array with its elements aligned and in rows. A number too large for `dtype` becomes infinite."""
    with np.errstate(over="ignore"):
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def rows(values: ArrayLike, name: str, row_shape: tuple[int, ...]) -> NDArray[Any]:
    """Numbers in rows of this shape. One row by itself will do."""
    array = numbers(values, name)
    if array.shape == row_shape:
        return array[np.newaxis]
    if array.shape[1:] != row_shape:
        raise wrong_shape(array, name, f"{row_shape} or (n, {', '.join(map(str, row_shape))})")
    return array


def one_for_each(array: NDArray[Any], name: str, count: int, things: str) -> NDArray[Any]:
    """A row for each of `count` things. If there is only one, all share it."""
    if len(array) not in (1, count):
        raise UsageError(f"there are {count} {things} but {len(array)} {name}")
    return np.broadcast_to(array, (count, *array.shape[1:]))
