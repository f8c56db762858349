"""Everything a model knows, and the scratch space of a thread that trains it."""

from onlinew2v.core.machine.arrays import I32, I64, U64
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.rng import Random
from onlinew2v.core.machine.structs import Struct
from onlinew2v.core.parts.batch import Batch
from onlinew2v.core.parts.matrix import Matrix, Scratch
from onlinew2v.core.parts.replay import History
from onlinew2v.core.parts.sampler import Sampler
from onlinew2v.core.parts.sketch import Sketch
from onlinew2v.core.parts.subwords import Subwords
from onlinew2v.core.parts.tree import Tree
from onlinew2v.core.parts.vocab import Vocab
from onlinew2v.core.update.block import Block
from onlinew2v.core.update.copies import Copies

NEGATIVE_SAMPLING, HIERARCHICAL, SOFTMAX = range(3)
SKIPGRAM, CBOW_MEAN, CBOW_SUM = range(3)
PIECE = 1000  # A longer sentence is learned in equal pieces of at most this many tokens.


@inline
def piece_end(start: int, end: int) -> int:
    return end if end - start <= PIECE else start + (end - start) // -((start - end) // PIECE)


class Rules(Struct):
    """The settings that kernels read."""

    size: int
    architecture: int
    loss: int
    window: int  # Zero for the whole sentence.
    negative: int
    replay: int
    sample: float
    admission: float
    seed: int
    sums_vectors: int
    weighted: int
    initial_scale: float
    initial_bias: float


class Tally(Struct):
    """A mean over roughly the last `span` items."""

    total: float
    weight: float
    span: float


class Worker(Struct):
    random: Random
    block: Block
    kept: I32  # The sentence's rows after subsampling.
    draw: int  # The next slot of the reservoir,
    filled: int  # and how many there were when the sentence began.
    paths: I32
    firsts: I32  # CBOW: each centre's window,
    stops: I32
    sums: Scratch  # the running sum of the inputs,
    changes: Scratch  # and the differences between neighbouring words' gradients.
    ngram_rows: I32  # Of the words in the ring.
    ngram_counts: I32
    total: Scratch  # One row, for queries.
    ngram_scratch: I32
    recalled_keys: U64
    recalled_rows: I32
    replay_cursor: int
    blocks: int
    loss: Tally
    number: int
    shares: int  # Whether other threads train too.
    inputs: Copies
    outputs: Copies
    ngrams: Copies
    coming: I32  # The next negatives, as this thread names them.


class State(Struct):
    rules: Rules
    vocab: Vocab
    sketch: Sketch
    sampler: Sampler
    tree: Tree
    subwords: Subwords
    history: History
    inputs: Matrix
    outputs: Matrix
    random: Random
    ngram_scratch: I32
    tokens: int
    sentences: int
    admissions: int
    evictions: int
    unknown: Tally
    # Decay never touches what is stored: an occurrence is instead worth a `unit` that doubles
    # every half-life. Counts, and `total` which is their sum, are divided by it when read.
    decay_scale: float
    total: float
    maintenance_due: int
    rebuilt_at: int
    decays: int
    # A running hash of the stream, noted each time the stream has doubled in length. It tells
    # whether one model can have grown from another.
    stream_hash: int
    milestones: I64
    revision: int  # Stamped on rows as they change; not saved.


class Job(Struct):
    """One call's worth of work: what to do with which sentences, and with whose scratch space."""

    state: State
    batch: Batch
    worker: Worker
    observes: int
    trains: int
    all_or_nothing: int  # A faulty sentence rejects those before it too.
