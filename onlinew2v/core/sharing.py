"""When a thread that trains beside others uses its own copies of rows, and exchanges them."""

from onlinew2v.core import simd
from onlinew2v.core.arrays import I32
from onlinew2v.core.block import first_target
from onlinew2v.core.copies import SLOTS, exchange, own_group, prepare, release
from onlinew2v.core.jit import entry, inline, kernel
from onlinew2v.core.matrix import FETCHED
from onlinew2v.core.ngrams import MAX_NGRAMS
from onlinew2v.core.simd import GROUP, SLOT
from onlinew2v.core.state import Worker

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
    for at in range(first_target(worker.block), targets_end, SLOT):
        simd.keep_rolled()
        own_group(copies, targets, at, targets, at)


@inline
def list_coming(worker: Worker, slots: I32, draw: int) -> None:
    """Negatives from `draw` on. To fetch a row rather than its copy would slow the others."""
    coming = worker.coming
    wanted = min(worker.block.tiles * FETCHED, len(coming), len(slots) - draw - GROUP)
    for i in range(0, wanted, GROUP):
        simd.keep_rolled()
        own_group(worker.outputs, slots, draw + i, coming, i)


@kernel
def exchange_block(worker: Worker, first_centre: int, stop: int) -> None:
    """Exchange the rows of the block that has just been trained."""
    block = worker.block
    for tile in range(block.tiles):
        for at in range(tile * SLOT, tile * SLOT + GROUP):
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
    for slot in range(SLOTS):
        release(worker.inputs, slot)
        release(worker.outputs, slot)
        release(worker.ngrams, slot)
    worker.shares = 0
