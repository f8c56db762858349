"""When a thread that trains beside others uses its own copies of rows, and exchanges them."""

from onlinew2v.core.machine import simd
from onlinew2v.core.machine.jit import entry, inline, kernel
from onlinew2v.core.machine.simd import GROUP, STRIP
from onlinew2v.core.portable.ngrams import MAX_NGRAMS
from onlinew2v.core.state import Worker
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
def aim_at_copies(worker: Worker, first_tile: int) -> None:
    """Point the block's tiles, from this one on, at the thread's own rows."""
    block = worker.block
    if worker.shares:
        for at in range(first_tile * STRIP, block.tiles * STRIP, STRIP):
            simd.keep_rolled()
            own_group(worker.outputs, block.targets, at)


@inline
def fetch_copies(worker: Worker) -> None:
    """Even to fetch a busy row rather than its copy would slow the other threads."""
    block = worker.block
    for at in range(0, block.coming, GROUP):
        simd.keep_rolled()
        own_group(worker.outputs, block.coming_rows, at)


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
