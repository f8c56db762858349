"""A model's vital signs."""

from dataclasses import dataclass

from onlinew2v.core.parts import rebuild
from onlinew2v.core.state import Tally
from onlinew2v.engine.trainer import Trainer


@dataclass(frozen=True)
class Stats:
    """A model's vital signs, as `Word2Vec.stats` gives them.

    Attributes
    ----------
    tokens
        Tokens learned in the model's whole life.
    sentences
        Sentences learned that had at least one token.
    vocab_size
        Words held now.
    admissions
        Words that have been given a row.
    evictions
        Words that have lost theirs to a more frequent one.
    unknown_rate
        The share of about the last 100,000 tokens that were not in the vocabulary.
    loss
        Recent training loss per prediction, in nats; 0 before there is any.
    memory_bytes
        The size of the state that is in use.
    rebuilds
        Under `loss="hs"`, how often the tree has been rebuilt.
    mean_code_length
        Under `loss="hs"`, the tree's mean path length per token; otherwise 0.
    optimal_code_length
        The same for a Huffman tree built from the present counts.
    pairs
        Different word pairs that are counted; 0 once the counts are freed. Above a quarter of a
        million, it is brought up to date at each refit and at least every million tokens.
    refits
        How often the vectors have been refitted to those counts.
    """

    tokens: int
    sentences: int
    vocab_size: int
    admissions: int
    evictions: int
    unknown_rate: float
    loss: float
    memory_bytes: int
    rebuilds: int
    mean_code_length: float
    optimal_code_length: float
    pairs: int
    refits: int


def _mean(tally: Tally) -> float:
    return tally.total / tally.weight if tally.weight else 0.0


def memory_bytes(trainer: Trainer) -> int:
    return sum(part.memory_bytes(rows) for part, rows in trainer.state.parts())


def read_stats(trainer: Trainer, measure_tree: bool = True) -> Stats:
    """Measuring the tree visits every word, so frequent reports leave its lengths at 0."""
    with trainer.paused:
        state = trainer.state
        return Stats(
            state.tokens,
            state.sentences,
            state.vocab.size,
            state.admissions,
            state.evictions,
            _mean(state.unknown),
            _mean(trainer.job.worker.loss),
            memory_bytes(trainer),
            state.tree.rebuilds,
            *(rebuild.code_lengths(state.tree, state.outputs) if measure_tree else (0.0, 0.0)),
            pairs=state.pairs.count(),
            refits=state.pairs.refits,
        )
