"""Everything a model knows, and the scratch space of a thread that trains it."""

from collections.abc import Iterator
from typing import Annotated

from onlinew2v.core.machine.arrays import F32, I32, I64, U64
from onlinew2v.core.machine.jit import inline
from onlinew2v.core.machine.rng import Random
from onlinew2v.core.machine.structs import Saved, SavedFloat, SavedInt, Struct
from onlinew2v.core.parts.bans import Bans
from onlinew2v.core.parts.batch import Batch
from onlinew2v.core.parts.matrix import Matrix, Scratch
from onlinew2v.core.parts.pairs import Pairs
from onlinew2v.core.parts.part import Arrays, Part, Stored, require
from onlinew2v.core.parts.phrases import Phrases
from onlinew2v.core.parts.replay import History
from onlinew2v.core.parts.sampler import Sampler
from onlinew2v.core.parts.sketch import Sketch
from onlinew2v.core.parts.subwords import Subwords
from onlinew2v.core.parts.tree import Tree
from onlinew2v.core.parts.vocab import Vocab
from onlinew2v.core.parts.waitlist import Waitlist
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
    top_every: int  # One window in this many meets the top of the tree.
    replay: int
    sample: float
    admission: float
    seed: SavedInt
    sums_vectors: int
    weighted: int
    initial_scale: float
    initial_bias: float

    @property
    def has_tree(self) -> bool:
        """If so, an output row belongs to an inner node of the tree and not to a word."""
        return self.loss == HIERARCHICAL


class Tally(Struct):
    """A mean over roughly the last `span` items."""

    total: SavedFloat
    weight: SavedFloat
    span: float


@inline
def tally(mean: Tally, total: float, weight: float) -> None:
    kept = mean.span / (mean.span + weight)
    mean.total = mean.total * kept + total
    mean.weight = mean.weight * kept + weight


class Worker(Struct):
    random: Random
    block: Block
    kept: I32  # The sentence's rows after subsampling.
    draw: SavedInt  # The next sample of the reservoir,
    filled: int  # and how many there were when the sentence began.
    window_counts: F32  # For a run of words, how many windows each is in on average.
    input_steps: F32  # Of the words in the ring that are leaving.
    paths: I32  # Through the tree, for the next centres,
    traced: int  # up to this place.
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
    replay_cursor: SavedInt
    blocks: SavedInt
    loss: Tally
    number: int
    shares: int  # Whether other threads train too.
    inputs: Copies
    outputs: Copies
    ngrams: Copies


class State(Part):
    rules: Rules
    vocab: Vocab
    sketch: Sketch
    waitlist: Waitlist
    bans: Bans
    sampler: Sampler
    tree: Tree
    subwords: Subwords
    phrases: Phrases
    history: History
    pairs: Pairs
    inputs: Matrix
    outputs: Matrix
    random: Random
    ngram_scratch: I32
    tokens: SavedInt
    sentences: SavedInt
    admissions: SavedInt
    evictions: SavedInt
    unknown: Tally
    # Forward decay: what is stored is never touched, but an occurrence is worth `decay_scale`,
    # which doubles every half-life. Counts, and `total` which is their sum, are divided by it.
    decay_scale: Annotated[float, Saved("unit")]
    total: SavedFloat
    decays: SavedInt
    maintenance_due: int  # The token count at which learning next returns to Python.
    # A running hash of the stream, noted in `milestones` each time the stream has doubled in
    # length. It tells whether one model can have grown from another.
    stream_hash: SavedInt
    milestones: I64
    revision: int  # Stamped on rows as they change, so that only changes need be sent.

    @property
    def output_rows(self) -> int:
        return self.tree.nodes if self.rules.has_tree else self.vocab.extent

    def parts(self) -> Iterator[tuple[Part, int]]:
        """Each part, with its number of rows in use, after the parts which that number needs."""
        yield self, 0
        yield self.vocab, self.vocab.extent
        yield self.tree, self.vocab.extent * self.rules.has_tree
        for part in (self.sketch, self.waitlist, self.bans, self.sampler, self.history):
            yield part, self.vocab.extent
        yield self.subwords, self.vocab.extent
        yield self.phrases, self.vocab.extent
        yield self.phrases.candidates, self.vocab.extent
        yield self.pairs, self.vocab.extent
        yield self.inputs, self.vocab.extent
        yield self.outputs, self.output_rows

    def matrices(self) -> dict[str, tuple[Matrix, int]]:
        """By name, each matrix with its number of rows in use."""
        return {
            "inputs": (self.inputs, self.vocab.extent),
            "outputs": (self.outputs, self.output_rows),
            "ngrams": (self.subwords.vectors, self.subwords.extent),
        }

    def export(self, rows: int, since: int | None) -> Arrays:
        return {"milestones": self.milestones}

    def restore(self, rows: int, stored: Stored) -> None:
        require(
            self.decay_scale >= 1 and min(self.tokens, self.total, self.decays) >= 0, "the clock"
        )
        stored.read_into("milestones", self.milestones)
        for matrix, _ in self.matrices().values():
            matrix.decay_scale, matrix.inverse_scale = self.decay_scale, 1 / self.decay_scale


class Job(Struct):
    """One call's worth of work: what to do with which sentences, and with whose scratch space."""

    state: State
    batch: Batch
    worker: Worker
    observes: int
    trains: int
    all_or_nothing: int  # A faulty sentence rejects those before it too.
