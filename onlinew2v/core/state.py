"""Everything a model knows, and the scratch space of a thread that trains it."""

from onlinew2v.core.arrays import I32, I64, U64
from onlinew2v.core.batch import Batch
from onlinew2v.core.block import Block
from onlinew2v.core.copies import Copies
from onlinew2v.core.jit import inline
from onlinew2v.core.matrix import Matrix, Rows
from onlinew2v.core.replay import History
from onlinew2v.core.rng import Random
from onlinew2v.core.sampler import Sampler
from onlinew2v.core.sketch import Sketch
from onlinew2v.core.structs import Struct
from onlinew2v.core.subwords import Subwords
from onlinew2v.core.tree import Tree
from onlinew2v.core.vocab import Vocab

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
    sums: Rows  # the running sum of the inputs,
    changes: Rows  # and the differences between neighbouring words' gradients.
    ngram_rows: I32  # Of the words in the ring.
    ngram_counts: I32
    total: Rows  # One row, for queries.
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
    unit: float
    total: float
    maintenance_due: int
    rebuilt_at: int
    decays: int
    # A running hash of the stream, noted each time the stream has doubled in length. It tells
    # whether one model can have grown from another.
    trail: int
    milestones: I64
    version: int  # Stamped on rows as they change; not saved.


class Job(Struct):
    """One call's worth of work: what to do with which sentences, and with whose scratch space."""

    state: State
    batch: Batch
    worker: Worker
    observes: int
    trains: int
    all_or_nothing: int  # A faulty sentence rejects those before it too.
