"""A Numba array type whose indices never wrap around.

Allowing for negative indices costs three instructions and a register on every access.
"""

import operator
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model


class _FlatArray(types.Array):
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype, 1, "C", name=f"flat({dtype})")


register_model(_FlatArray)(models.ArrayModel)


def array_type(annotation: Any) -> Any:
    """The Numba type for one of the aliases in `arrays`."""
    return _FlatArray(numba.from_dtype(np.dtype(annotation.__metadata__[0])))


def item_pointer(context: Any, builder: Any, array: Any, index: Any) -> Any:
    if numba.config.BOUNDSCHECK:
        cgutils.do_boundscheck(context, builder, index, array.nitems, 0)
    return builder.gep(array.data, [index], inbounds=True)


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return item_pointer(context, builder, array, index)


@lower_builtin(operator.getitem, _FlatArray, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_locate(context, builder, signature, args))


@lower_builtin(operator.setitem, _FlatArray, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    value = context.cast(builder, args[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, _locate(context, builder, signature, args))
