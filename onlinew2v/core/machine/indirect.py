"""Call a compiled function by its address.

A kernel that calls by name holds a copy of the callee, so everyone waits for it to compile. One
that is called by address is compiled only by the programs that use it.
"""

import functools
from typing import Any

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from onlinew2v.core.machine.jit import entry
from onlinew2v.core.machine.signals import signals_deferred


@functools.cache
def address_of(function: entry[..., Any]) -> int:
    """Compile an entry, and give the address of its code, which is valid in this process only."""
    _ = function.compiled
    (result,) = function._dispatcher.overloads.values()
    # A fork waits for this lock. Without it, a child could inherit LLVM's own while it is held.
    with signals_deferred(), global_compiler_lock:
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call_for_pair(_: Any, address: Any, arguments: Any) -> Any:
    """Call an entry that returns two integers. The arguments must have exactly its types."""
    pair = types.UniTuple(types.int64, 2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function_type = context.call_conv.get_function_type(pair, arguments.types)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        given = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        return context.call_conv.call_function(builder, function, pair, arguments.types, given)[1]

    return pair(address, arguments), generate
