"""Flat array annotations and aligned allocation."""

import contextlib
import ctypes
import mmap
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

U8 = Annotated[NDArray[np.uint8], np.uint8]
I32 = Annotated[NDArray[np.int32], np.int32]
I64 = Annotated[NDArray[np.int64], np.int64]
U64 = Annotated[NDArray[np.uint64], np.uint64]
F32 = Annotated[NDArray[np.float32], np.float32]
F64 = Annotated[NDArray[np.float64], np.float64]

CACHE_LINE = 64
HUGE_PAGE = 2 << 20
_MADV_POPULATE_WRITE = 23  # Linux has had it since 5.14, and refuses it harmlessly before.
_LIBC: Any = ctypes.CDLL(None) if sys.platform == "linux" else None


def zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros on a cache-line boundary. Large arrays occupy memory only where they are written."""
    size = length * np.dtype(dtype).itemsize
    if size < 1 << 16:
        raw = np.zeros(size + CACHE_LINE, np.uint8)
        start = -raw.ctypes.data % CACHE_LINE
        return raw[start : start + size].view(dtype)
    try:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"there is no room for {size:,} more bytes") from error
    if size >= 2 * HUGE_PAGE:
        # Rows are visited at random, so small pages cost a TLB miss per row. Only Linux has these.
        with contextlib.suppress(AttributeError, OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype)


def populate(arrays: Iterable[NDArray[Any]]) -> None:
    """Ask the system for the memory behind some arrays. No value changes.

    This does not hold the GIL, as `mmap.madvise` would.
    """
    for array in arrays if _LIBC is not None else ():
        lead = array.ctypes.data % mmap.PAGESIZE
        start, size = ctypes.c_void_p(array.ctypes.data - lead), lead + array.nbytes
        _LIBC.madvise(start, ctypes.c_size_t(size), _MADV_POPULATE_WRITE)


def grown(array: NDArray[Any], length: int, used: int) -> NDArray[Any]:
    """A longer array that starts with the first `used` items of this one."""
    larger = zeros(length, array.dtype)
    larger[:used] = array[:used]
    return larger


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()
