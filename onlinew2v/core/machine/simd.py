"""Explicit vector instructions for Numba. LLVM lowers them for whatever CPU it finds.

Values come in three shapes, and `+ - * /` broadcast between them and with plain numbers:

- a *chunk* is `LANES` floats of one row;
- a *tile* is one chunk from each of `GROUP` rows, or of half as many, and stays in registers;
- a *strip* is `STRIP` floats, one per row of a group.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from onlinew2v.core.machine.indexing import item_pointer

# The lanes follow the CPU that Numba compiles for, which the cache is keyed on, and not the host.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
LANES = 16 if "+avx512f" in _FEATURES else 8
GROUP = 6  # Two tiles and two chunks fill AVX2's sixteen registers.
STRIP = 8
SCAN = 32  # Integers that `find_negative` looks at in one go.
WIDE_LANES = 2 * LANES if LANES == 16 else LANES  # AVX-512's 32 registers hold tiles twice as wide.
# Widths as arguments: a tuple's length is part of its type, and so known when compiling.
CHUNK, WIDE = (0,) * LANES, (0,) * WIDE_LANES
Vectors = Any  # Any of these shapes, in annotations.

_FLOAT, _INT, _WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLAGS = ("contract", "nsz")


class _Vectors(types.Type):
    def __init__(self, rows: int, lanes: int) -> None:
        self.rows, self.lanes = rows, lanes
        super().__init__(f"float32x{lanes}x{rows}")


@register_model(_Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vectors) -> None:
        super().__init__(manager, kind, ir.ArrayType(ir.VectorType(_FLOAT, kind.lanes), kind.rows))


_CHUNK, _STRIP = _Vectors(1, LANES), _Vectors(1, STRIP)
_OFFSETS = types.UniTuple(types.int64, GROUP)


class _Emitter:
    """The few things that every instruction below needs from LLVM's builder."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def take(self, value: Any, kind: Any) -> Any:
        """Numba's value as a list of vectors, an array, a list of offsets, or a number."""
        if isinstance(kind, _Vectors | types.BaseTuple):
            return cgutils.unpack_tuple(self.builder, value)
        if isinstance(kind, types.Array):
            return self.context.make_array(kind)(self.context, self.builder, value)
        widest = types.int64 if isinstance(kind, types.Integer) else types.float32
        return self.context.cast(self.builder, value, kind, widest)

    def pointer(self, array: Any, index: Any, lanes: int = 0) -> Any:
        item_pointer(
            self.context, self.builder, array, self.builder.add(index, _WORD(max(lanes - 1, 0)))
        )
        first = item_pointer(self.context, self.builder, array, index)
        if not lanes:
            return first
        return self.builder.bitcast(first, ir.VectorType(_FLOAT, lanes).as_pointer())

    def load(self, array: Any, index: Any, lanes: int) -> Any:
        return self.builder.load(self.pointer(array, index, lanes), align=4)

    def store(self, array: Any, index: Any, vector: Any) -> None:
        self.builder.store(vector, self.pointer(array, index, vector.type.count), align=4)

    def items(self, array: Any, start: Any, count: int = GROUP) -> list[Any]:
        places = (self.builder.add(start, _WORD(row)) for row in range(count))
        return [self.builder.load(self.pointer(array, place)) for place in places]

    def shuffle(self, left: Any, right: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(left, right, ir.VectorType(_INT, len(lanes))([*lanes]))

    def splat(self, number: Any, lanes: int) -> Any:
        empty = ir.VectorType(_FLOAT, lanes)(ir.Undefined)
        first = self.builder.insert_element(empty, number, _INT(0))
        return self.shuffle(first, first, [0] * lanes)

    def add(self, left: Any, right: Any) -> Any:
        return self.builder.fadd(left, right, flags=_FLAGS)

    def multiply(self, left: Any, right: Any) -> Any:
        return self.builder.fmul(left, right, flags=_FLAGS)

    def larger(self, left: Any, right: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", left, right), left, right)

    def call(self, name: str, *vectors: Any) -> Any:
        vector = vectors[0]
        kind = ir.FunctionType(vector.type, [vector.type] * len(vectors))
        function = cgutils.get_or_insert_function(
            self.builder.module, kind, f"llvm.{name}.v{vector.type.count}f32"
        )
        return self.builder.call(function, vectors)


def _generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's form of `emit(emitter, *values)`."""

    def generate(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder)
        value = emit(emitter, *map(emitter.take, values, kinds, strict=False))
        if isinstance(value, list):
            return cgutils.pack_array(builder, value)
        return context.get_dummy_value() if value is None else value

    return generate


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(emitter, *values)` into a function for compiled code.

    `result` is the result's type, or a function from the arguments' types to it.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *kinds: Any) -> Any:
            returned = result if isinstance(result, types.Type) else result(*kinds)

            def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
                values = cgutils.unpack_tuple(builder, args[0], len(kinds))
                return _generator(emit)(context, builder, kinds, values)

            return returned(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return define


def _same(first: Any, *_: Any) -> Any:
    return first


def _overload_arithmetic(symbols: Sequence[Any], opcode: str) -> None:
    def broadcast(left: Any, right: Any) -> Any:
        shapes = [kind for kind in (left, right) if isinstance(kind, _Vectors)]
        return max(shapes, key=lambda kind: kind.rows, default=None)

    def apply(emit: _Emitter, *operands: Any) -> Any:
        lanes = next(value[0].type.count for value in operands if isinstance(value, list))
        left, right = (v if isinstance(v, list) else [emit.splat(v, lanes)] for v in operands)
        return [
            getattr(emit.builder, opcode)(left[i % len(left)], right[i % len(right)], flags=_FLAGS)
            for i in range(max(len(left), len(right)))
        ]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _generator(apply)(context, builder, signature.args, values)

    for symbol in symbols:
        type_callable(symbol)(lambda _: broadcast)
        for kinds in ((_Vectors, _Vectors), (_Vectors, types.Number), (types.Number, _Vectors)):
            lower_builtin(symbol, *kinds)(generate)


_overload_arithmetic([operator.add, operator.iadd], "fadd")
_overload_arithmetic([operator.sub, operator.isub], "fsub")
_overload_arithmetic([operator.mul], "fmul")
_overload_arithmetic([operator.truediv], "fdiv")


def _loader(kind: _Vectors) -> Any:
    return _instruction(kind)(lambda emit, array, index: [emit.load(array, index, kind.lanes)])


def _zero(kind: _Vectors) -> Any:
    return _instruction(kind)(lambda _: [ir.VectorType(_FLOAT, kind.lanes)(None)] * kind.rows)


load, load_strip = _loader(_CHUNK), _loader(_STRIP)
zero_chunk, zero_strip = _zero(_CHUNK), _zero(_STRIP)


@_instruction(types.none)
def store(emit: _Emitter, array: Any, index: Any, value: Any) -> None:
    emit.store(array, index, value[0])


@_instruction(_OFFSETS)
def group_rows(emit: _Emitter, rows: Any, start: Any, stride: Any) -> Any:
    """Where the rows named by `GROUP` items of an int32 array start, in registers."""
    return [
        emit.builder.mul(emit.builder.sext(row, _WORD), stride) for row in emit.items(rows, start)
    ]


@_instruction(lambda _array, _index, width: _Vectors(1, len(width)))
def load_as(emit: _Emitter, array: Any, index: Any, width: Any) -> Any:
    return [emit.load(array, index, len(width))]


@_instruction(lambda _matrix, starts, _column, width: _Vectors(len(starts), len(width)))
def load_tile(emit: _Emitter, matrix: Any, starts: Any, column: Any, width: Any) -> Any:
    return [emit.load(matrix, emit.builder.add(start, column), len(width)) for start in starts]


@_instruction(_same)
def zero_like(_: _Emitter, value: Any) -> Any:
    return [vector.type(None) for vector in value]


@_instruction(types.none)
def add_tile(emit: _Emitter, matrix: Any, starts: Any, column: Any, tile: Any) -> None:
    """Add row by row, so that a row named twice gets both shares."""
    for start, chunk in zip(starts, tile, strict=True):
        index = emit.builder.add(start, column)
        emit.store(matrix, index, emit.add(emit.load(matrix, index, chunk.type.count), chunk))


@_instruction(lambda _array, _start, like: like)
def splat_tile(emit: _Emitter, array: Any, start: Any, like: Any) -> Any:
    """Each of a strip's numbers, repeated along its own row."""
    return [
        emit.splat(number, like[0].type.count) for number in emit.items(array, start, len(like))
    ]


@_instruction(lambda tile, chunks: _Vectors(tile.rows * chunks.rows, tile.lanes))
def outer(emit: _Emitter, tile: Any, chunks: Any) -> Any:
    """Each row times each chunk. Going row by row frees its register; AVX2 has none to spare."""
    return [emit.multiply(row, chunk) for row in tile for chunk in chunks]


def _every_other_row(first: int) -> Any:
    halve = _instruction(lambda tile: _Vectors(tile.rows // 2, tile.lanes))
    return halve(lambda _, tile: tile[first::2])


even_rows, odd_rows = _every_other_row(0), _every_other_row(1)


@_instruction(_same)
def add_rows(emit: _Emitter, chunk: Any, tile: Any) -> Any:
    return [functools.reduce(emit.add, tile, chunk[0])]


@_instruction(_same)
def read_and_add(
    emit: _Emitter, total: Any, factors: Any, matrix: Any, starts: Any, column: Any, moves: Any
) -> Any:
    """Add `moves` to a tile of a matrix, and return `total` plus each old row times its factor.

    It goes row by row, so each is loaded once, and a row named twice gets both shares.
    """
    (total,) = total
    for start, factor, move in zip(starts, factors, moves, strict=True):
        index = emit.builder.add(start, column)
        row = emit.load(matrix, index, LANES)
        total = emit.add(total, emit.multiply(factor, row))
        emit.store(matrix, index, emit.add(row, move))
    return [total]


@_instruction(_same)
def cross_multiply(
    emit: _Emitter, sums: Any, tile: Any, factors: Any, start: Any, given: Any, taken: Any, at: Any
) -> Any:
    """Multiply both ways between a tile and the chunks at `at` of two arrays.

    With a strip of factors from `start` on, this adds `factors[j] * tile[j]` over all rows j to the
    chunk of `taken`, and returns each `sums[j] + factors[j] * given`. Using each factor twice at
    once frees its register; done as two products, it spills under AVX2 and takes a third longer.
    """
    lanes, new_sums = tile[0].type.count, []
    chunk, total = emit.load(given, at, lanes), emit.load(taken, at, lanes)
    for j, (row, row_sum) in enumerate(zip(tile, sums, strict=True)):
        (number,) = emit.items(factors, emit.builder.add(start, _WORD(j)), 1)
        factor = emit.splat(number, lanes)
        new_sums.append(emit.add(row_sum, emit.multiply(factor, chunk)))
        total = emit.add(total, emit.multiply(factor, row))
    emit.store(taken, at, total)
    return new_sums


@_instruction(_STRIP)
def sum_lanes(emit: _Emitter, tile: Any) -> Any:
    """Each row's total. Shuffles keep to 128-bit quarters, the cheap kind, until the very end."""

    def fold(left: Any, right: Any, low: Sequence[int], high: Sequence[int]) -> Any:
        def pick(pattern: Sequence[int]) -> Any:
            lanes = [at + i % 4 + i // 4 * LANES for at in range(0, LANES, 4) for i in pattern]
            return emit.shuffle(left, right, lanes)

        return emit.add(pick(low), pick(high))

    tile = tile + [tile[0].type(None)] * (GROUP - len(tile))
    pairs = [fold(tile[i], tile[i + 1], (0, 4, 1, 5), (2, 6, 3, 7)) for i in range(0, GROUP, 2)]
    first = fold(pairs[0], pairs[1], (0, 1, 4, 5), (2, 3, 6, 7))
    second = fold(pairs[2], pairs[2].type(None), (0, 1, 4, 5), (2, 3, 6, 7))
    # Now each quarter of `first` holds partial totals of rows 0-3, and of `second` rows 4-5.
    quarters = [
        [side * LANES + at + i for at in range(half, LANES, 8) for side in (0, 1) for i in range(4)]
        for half in (0, 4)
    ]
    vector = emit.add(*(emit.shuffle(first, second, lanes) for lanes in quarters))
    return [_fold_halves(emit, vector, STRIP)]


def _fold_halves(emit: _Emitter, vector: Any, lanes: int, join: Any = _Emitter.add) -> Any:
    while (half := vector.type.count // 2) >= lanes:
        low, high = (emit.shuffle(vector, vector, range(at, at + half)) for at in (0, half))
        vector = join(emit, low, high)
    return vector


@_instruction(types.float32)
def total(emit: _Emitter, value: Any) -> Any:
    return emit.builder.extract_element(_fold_halves(emit, value[0], 1), _INT(0))


@_instruction(types.float32)
def largest(emit: _Emitter, value: Any) -> Any:
    return emit.builder.extract_element(_fold_halves(emit, value[0], 1, _Emitter.larger), _INT(0))


@_instruction(_same)
def maximum(emit: _Emitter, left: Any, right: Any) -> Any:
    return [emit.larger(left[0], right[0])]


@_instruction(_STRIP)
def lane_numbers(_: _Emitter) -> Any:
    return [ir.VectorType(_FLOAT, STRIP)([*map(float, range(STRIP))])]


@_instruction(_STRIP)
def gather(emit: _Emitter, array: Any, starts: Any, field: Any) -> Any:
    strip = ir.VectorType(_FLOAT, STRIP)(None)
    for lane, start in enumerate(starts):
        number = emit.builder.load(emit.pointer(array, emit.builder.add(start, field)))
        strip = emit.builder.insert_element(strip, number, _INT(lane))
    return [strip]


@_instruction(types.none)
def update_headers(
    emit: _Emitter, array: Any, starts: Any, firsts: Any, seconds: Any, stamp: Any
) -> None:
    """Records are two floats, which these strips are added to, and an int64, which is set."""
    stamp = emit.builder.bitcast(stamp, ir.VectorType(_FLOAT, 2))
    shares = emit.shuffle(firsts[0], seconds[0], [i // 2 + i % 2 * STRIP for i in range(2 * STRIP)])
    for lane, start in enumerate(starts):
        share = emit.shuffle(shares, shares, [2 * lane, 2 * lane + 1])
        floats = emit.add(emit.load(array, start, 2), share)
        emit.store(array, start, emit.shuffle(floats, stamp, range(4)))


@_instruction(types.none)
def split_branches(
    emit: _Emitter, branches: Any, at: Any, count: Any, weight: Any, nodes: Any, signs: Any, to: Any
) -> None:
    """`count` times `2 * node + side` as a strip of nodes and one of signs, which are ±`weight`.

    The rest of the strips is padded with the first node and a sign of zero.
    """
    builder, integers = emit.builder, ir.VectorType(_INT, STRIP)
    strip = builder.bitcast(emit.load(branches, at, STRIP), integers)
    counts = builder.insert_element(integers(None), builder.trunc(count, _INT), _INT(0))
    counts = emit.shuffle(counts, counts, [0] * STRIP)
    is_used = builder.icmp_signed("<", integers([*range(STRIP)]), counts)
    padded = builder.select(is_used, strip, emit.shuffle(strip, strip, [0] * STRIP))
    weights = emit.splat(weight, STRIP)
    emit.store(
        nodes, to, builder.bitcast(builder.ashr(padded, integers([1] * STRIP)), weights.type)
    )
    sides = builder.select(builder.trunc(strip, is_used.type), weights, builder.fneg(weights))
    emit.store(signs, to, builder.select(is_used, sides, weights.type(None)))


@_instruction(types.int64)
def find_negative(emit: _Emitter, array: Any, start: Any) -> Any:
    """The place of the first negative number among `SCAN` int32 from `start` on, or else `SCAN`."""
    builder, integers = emit.builder, ir.VectorType(_INT, SCAN)
    numbers = builder.bitcast(emit.load(array, start, SCAN), integers)
    bits = builder.bitcast(builder.icmp_signed("<", numbers, integers(None)), ir.IntType(SCAN))
    return builder.zext(builder.cttz(bits, cgutils.false_bit), _WORD)


@_instruction(types.none)
def keep_rolled(emit: _Emitter) -> None:
    """Stop LLVM from unrolling the enclosing loop: for a few turns, that only adds branches."""
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    emit.builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))


@_instruction(_same)
def clip(emit: _Emitter, value: Any, low: Any, high: Any) -> Any:
    (vector,) = value
    for comparison, bound in (("<", high), (">", low)):
        bounds = emit.splat(bound, vector.type.count)
        inside = emit.builder.fcmp_ordered(comparison, vector, bounds)
        vector = emit.builder.select(inside, vector, bounds)
    return [vector]


@_instruction(_same)
def sign(emit: _Emitter, value: Any) -> Any:
    """1 or -1, also for a zero."""
    return [emit.call("copysign", value[0].type(1.0), value[0])]


@_instruction(_same)
def absolute(emit: _Emitter, value: Any) -> Any:
    return [emit.call("fabs", value[0])]


@_instruction(_same)
def sqrt(emit: _Emitter, value: Any) -> Any:
    return [emit.call("sqrt", value[0])]


@_instruction(_same)
def exp(emit: _Emitter, value: Any) -> Any:
    """e**x for |x| < 80, to a relative 6e-5: a whole power of two times a short series."""
    builder, lanes = emit.builder, value[0].type.count
    integers = ir.VectorType(_INT, lanes)

    def times(vector: Any, factor: float) -> Any:
        return emit.multiply(vector, emit.splat(_FLOAT(factor), lanes))

    power = emit.call("rint", times(value[0], 1.4426950408889634))
    rest = emit.add(value[0], times(power, -0.6931471805599453))
    series = emit.splat(_FLOAT(1 / 24), lanes)
    for coefficient in (1 / 6, 1 / 2, 1.0, 1.0):
        product = emit.multiply(series, rest)
        series = emit.add(product, emit.splat(_FLOAT(coefficient), lanes))
    exponent = builder.shl(builder.fptosi(power, integers), integers([23] * lanes))
    return [builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), series.type)]


def _prefetch(emit: _Emitter, array: Any, index: Any, writes: bool) -> None:
    """Any address is harmless."""
    byte_pointer = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(emit.builder.module, kind, "llvm.prefetch.p0")
    address = emit.builder.bitcast(emit.builder.gep(array.data, [index]), byte_pointer)
    emit.builder.call(function, [address, _INT(int(writes)), _INT(3), _INT(1)])


@_instruction(types.none)
def prefetch(emit: _Emitter, array: Any, index: Any) -> None:
    """Ask for a cache line that is about to be written."""
    _prefetch(emit, array, index, True)


@_instruction(types.none)
def prefetch_shared(emit: _Emitter, array: Any, index: Any) -> None:
    """Ask for a cache line that will only be read, so that other cores may keep it too."""
    _prefetch(emit, array, index, False)


@_instruction(types.none)
def prefetch_tile(emit: _Emitter, array: Any, starts: Any, column: Any) -> None:
    for start in starts:
        _prefetch(emit, array, emit.builder.add(start, column), True)


@_instruction(types.uint64)
def load_eight_bytes(emit: _Emitter, array: Any, index: Any) -> Any:
    emit.pointer(array, emit.builder.add(index, _WORD(7)))
    return emit.builder.load(
        emit.builder.bitcast(emit.pointer(array, index), _WORD.as_pointer()), align=1
    )
