"""How long a cache line takes to pass between this process's first and last core.

A virtual machine's cores may share a cache at one moment and lie on different dies the next.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from measures import seconds
from numba import types
from numba.extending import intrinsic

_TURNS = 20_000
_PATIENCE = 10**8  # Reads. On a single core the other thread may never answer.


@intrinsic
def _read(_: Any, address: Any) -> Any:
    """A load that the compiler may not move out of its loop."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load_atomic(
            builder.inttoptr(args[0], args[0].type.as_pointer()), "acquire", 8
        )

    return types.int64(types.int64), generate


@numba.njit(nogil=True)
def _take_turns(cell: Any, address: int, first: int) -> None:
    turn = first
    for _ in range(_PATIENCE):
        if turn >= _TURNS:
            break
        if _read(address) == turn:
            cell[0], turn = turn + 1, turn + 2


def nanoseconds_apart() -> float:
    cell, cores = np.zeros(1, np.int64), sorted(os.sched_getaffinity(0))
    _take_turns(cell, cell.ctypes.data, _TURNS)  # Compiles.

    def play(first: int) -> float:
        os.sched_setaffinity(0, [cores[-first]])
        return seconds(lambda: _take_turns(cell, cell.ctypes.data, first))

    with ThreadPoolExecutor(2) as pool:
        return min(pool.map(play, (0, 1))) / int(cell[0]) * 1e9
