"""When a thread that trains beside others uses its own copies of rows, and exchanges them."""

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.arrays import I32
from onlinew2v.core.machine.jit import entry, inline, kernel
from onlinew2v.core.machine.simd import GROUP, STRIP
from onlinew2v.core.parts.matrix import FETCHED
from onlinew2v.core.portable.ngrams import MAX_NGRAMS
from onlinew2v.core.state import Worker
from onlinew2v.core.update.block import first_target
from onlinew2v.core.update.copies import SEATS, exchange, own_group, prepare, release

# The rows of one block in this many are exchanged, so a copy is used about as often in between.
EXCHANGE_EVERY = 128


@entry
def join(worker: Worker, threads: int) -> None:
    """Prepare to train as one of `threads`, until `settle`."""
    worker.shares = 1
    for copies in (worker.inputs, worker.outputs, worker.ngrams):
        prepare(copies, worker.number, threads)


@inline
def aim_at_copies(worker: Worker, targets_end: int) -> None:
    """Point the window that is being added at the thread's own rows."""
    targets, copies = worker.block.targets, worker.outputs
    for at in range(first_target(worker.block), targets_end, STRIP):
        simd.keep_rolled()
        own_group(copies, targets, at, targets, at)


@inline
def list_coming(worker: Worker, reservoir: I32, draw: int) -> None:
    """Negatives from `draw` on. To fetch a row rather than its copy would slow the others."""
    coming = worker.coming
    wanted = min(worker.block.tiles * FETCHED, len(coming), len(reservoir) - draw - GROUP)
    for i in range(0, wanted, GROUP):
        simd.keep_rolled()
        own_group(worker.outputs, reservoir, draw + i, coming, i)


@kernel
def exchange_block(worker: Worker, first_centre: int, stop: int) -> None:
    """Exchange the rows of the block that has just been trained."""
    block = worker.block
    for tile in range(block.tiles):
        for at in range(tile * STRIP, tile * STRIP + GROUP):
            simd.keep_rolled()
            if block.signs[at]:
                exchange(worker.outputs, block.targets[at])
    for place in range(first_centre, stop):
        exchange(worker.inputs, worker.kept[place])
        listed = place & block.ring
        for i in range(worker.ngram_counts[listed]):
            exchange(worker.ngrams, worker.ngram_rows[listed * MAX_NGRAMS + i])


@entry
def settle(worker: Worker) -> None:
    """Hand back every copy. The worker then trains as if alone."""
    for seat in range(SEATS):
        release(worker.inputs, seat)
        release(worker.outputs, seat)
        release(worker.ngrams, seat)
    worker.shares = 0
