"""Records that Python and compiled code share by pointer.

Numba unpacks each array argument of each call, which costs more than learning a short sentence.
A `Struct` keeps its numbers and the addresses of its arrays in one block of memory, so any amount
of state crosses as one pointer and reads the same on both sides: `vocab.counts[row] += 1`.
"""

import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, get_origin

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, models, register_model, unbox
from numba.np.arrayobj import populate_array

from onlinew2v.core.machine.arrays import CACHE_LINE, zeros
from onlinew2v.core.machine.indexing import array_type

_WORD = ir.IntType(64)
_LAYOUTS: dict[str, dict[str, tuple[int, Any]]] = {}


@dataclass(frozen=True)
class Saved:
    """Marks a number that checkpoints hold, under its field's name unless another is given."""

    name: str | None = None


SavedInt = Annotated[int, Saved()]
SavedFloat = Annotated[float, Saved()]


class _StructType(types.Type):
    def field(self, name: str) -> tuple[int, Any]:
        """The field's first cell and its Numba type."""
        return _LAYOUTS[self.name][name]


class _Number:
    def __init__(self, cell: int, view: str) -> None:
        self._cell, self._view = cell, view

    def __get__(self, struct: Struct, _: type) -> Any:
        return getattr(struct, self._view)[self._cell]

    def __set__(self, struct: Struct, value: Any) -> None:
        getattr(struct, self._view)[self._cell] = value


class _Reference:
    """An array or a nested struct. Reads find it in the instance's own dictionary."""

    def __init__(self, name: str, cell: int, dtype: Any) -> None:
        self._name, self._cell, self._dtype = name, cell, dtype

    def __set__(self, struct: Struct, value: Any) -> None:
        if isinstance(value, Struct):
            struct._ints[self._cell] = value.address
        elif value.dtype == self._dtype and value.ndim == 1 and value.flags.c_contiguous:
            struct._ints[self._cell] = value.ctypes.data
            struct._ints[self._cell + 1] = len(value)
        else:
            raise TypeError(f"{self._name} must be a flat {self._dtype} array")
        vars(struct)[self._name] = value


class Struct:
    """Fields are annotated `int`, `float`, an alias from `arrays`, or another struct.

    Numbers start at zero and arrays empty; a nested struct must be set before a kernel reads it.
    """

    numba_type: ClassVar[Any]
    annotations: ClassVar[dict[str, Any]]
    _cell_count: ClassVar[int]
    empty_arrays: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        layout = _LAYOUTS[cls.__name__] = {}
        cls.numba_type = _StructType(cls.__name__)
        cls.empty_arrays = {}
        cell = 0
        cls.annotations = fields = inspect.get_annotations(cls)
        plain = {name: _without_marks(kind) for name, kind in fields.items()}
        numbers = [name for name in fields if plain[name] in (int, float)]
        for name, kind in fields.items():
            if name in numbers:
                continue
            if hasattr(kind, "numba_type"):
                layout[name] = cell, kind.numba_type
                setattr(cls, name, _Reference(name, cell, None))
            else:
                layout[name] = cell, array_type(kind)
                cls.empty_arrays[name] = np.zeros(0, kind.__metadata__[0])
                setattr(cls, name, _Reference(name, cell, cls.empty_arrays[name].dtype))
                cell += 1
            cell += 1
        # On cache lines of their own, numbers can change while other threads read the addresses.
        cell += -cell % (CACHE_LINE // 8)
        for name in numbers:
            is_int = plain[name] is int
            layout[name] = cell, types.int64 if is_int else types.float64
            setattr(cls, name, _Number(cell, "_ints" if is_int else "_floats"))
            cell += 1
        cls._cell_count = cell

    def __init__(self, **fields: Any) -> None:
        cells = zeros(8 * self._cell_count, np.uint8)
        self._ints, self._floats = cells.data.cast("q"), cells.data.cast("d")
        self.address: int = cells.ctypes.data
        vars(self).update(self.empty_arrays)
        for name, value in fields.items():
            setattr(self, name, value)

    @classmethod
    def marked(cls, mark_type: type) -> Iterator[tuple[str, Any]]:
        """The fields whose annotation carries a mark of this type, each with its mark."""
        for name, kind in cls.annotations.items():
            marks = getattr(kind, "__metadata__", ())
            yield from ((name, mark) for mark in marks if isinstance(mark, mark_type))


def _without_marks(kind: Any) -> Any:
    return kind.__origin__ if get_origin(kind) is Annotated else kind


def reachable(root: Struct) -> dict[Struct, str]:
    """Every struct under `root`, each with the shortest dotted path to it, such as "vocab."."""
    paths = {root: ""}
    for struct in (queue := [root]):
        for name in struct.annotations:
            if isinstance(member := vars(struct).get(name), Struct) and member not in paths:
                paths[member] = f"{paths[struct]}{name}."
                queue.append(member)
    return paths


def saved_numbers(root: Struct) -> dict[str, tuple[Struct, str]]:
    """By dotted name, the struct and the field of each number that is marked as `Saved`."""
    return {
        path + (mark.name or name): (struct, name)
        for struct, path in reachable(root).items()
        for name, mark in struct.marked(Saved)
    }


def whole_or_undone(step: Callable[[], object], *roots: Struct) -> None:
    """Run `step`, and if anything interrupts it, put back every field under `roots`.

    The step may set numbers and replace arrays. What it writes into an old array is not undone.
    """
    undo: list[Callable[[], object]] = []
    for struct in {struct for root in roots for struct in reachable(root)}:
        cells = struct._ints.cast("B")
        undo.append(functools.partial(operator.setitem, cells, slice(None), bytes(cells)))
        undo.append(functools.partial(vars(struct).update, dict(vars(struct))))
    undoing = map(operator.call, undo)
    try:
        step()
    except BaseException:
        list(undoing)  # This runs no Python code, so a second Ctrl-C cannot cut it short.
        raise


register_model(_StructType)(models.OpaqueModel)


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return struct.field(name)[1]


def _cell(builder: Any, struct: Any, cell: int, holding: Any) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(8 * cell)]), holding.as_pointer())


@lower_getattr_generic(_StructType)
def _read_field(context: Any, builder: Any, kind: _StructType, struct: Any, name: str) -> Any:
    cell, field = kind.field(name)
    if not isinstance(field, types.Array):
        return builder.load(_cell(builder, struct, cell, context.get_value_type(field)))
    item = context.get_data_type(field.dtype)
    item_size = _WORD(context.get_abi_sizeof(item))
    array = context.make_array(field)(context, builder)
    populate_array(
        array,
        data=builder.load(_cell(builder, struct, cell, item.as_pointer())),
        shape=[builder.load(_cell(builder, struct, cell + 1, _WORD))],
        strides=[item_size],
        itemsize=item_size,
        meminfo=None,
    )
    return array._getvalue()


@lower_setattr_generic(_StructType)
def _write_number(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    cell, field = signature.args[0].field(name)
    value = context.cast(builder, args[1], signature.args[1], field)
    builder.store(value, _cell(builder, args[0], cell, value.type))


@unbox(_StructType)
def _unbox(kind: _StructType, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer, is_error=cgutils.is_null(c.builder, pointer))
