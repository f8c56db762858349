"""`onlinew2v demo`."""

import time
from pathlib import Path

import click

from onlinew2v.cli.compile import compiling_aside
from onlinew2v.cli.display import short
from onlinew2v.cli.options import NEW_FILE
from onlinew2v.datasets import standard_library_prose
lazy from onlinew2v.model import Word2Vec

_SHOWN = ("file", "socket", "thread", "integer", "error", "year", "unicode", "windows")
_WARM_UP = 2000  # Paragraphs; enough for a first refit.
# What refits and queries need. The kernel that learns takes longer to compile than all of these.
_SMALL_KERNELS = (
    *("parts.pairs", "parts.vocab", "passes.refit", "machine.narrow"),
    *("passes.query.look_up", "passes.query.word_vectors"),
)


@click.command()
@click.option("--model", "-m", type=NEW_FILE, help="Also save the model here.")
def demo(model: Path | None) -> None:
    """Learn from Python's own docstrings and comments, and show some neighbours."""
    if model is not None and model.exists():
        raise click.UsageError(f"{model} exists already")
    with compiling_aside(*_SMALL_KERNELS):
        paragraphs = list(standard_library_prose())
        Word2Vec().learn_many(paragraphs[:_WARM_UP])  # So that the timing leaves out compiling.
    learner, started = Word2Vec(min_count=5), time.perf_counter()
    for paragraph in paragraphs:
        learner.learn_one(paragraph)
    seconds, stats = time.perf_counter() - started, learner.stats
    click.echo(
        f"Streamed {short(stats.tokens)} tokens of the standard library's docstrings and comments"
        f" in {seconds:.1f} s; {stats.vocab_size:,} words.\n"
    )
    for word in filter(learner.wv.has_index_for, _SHOWN):
        nearest = learner.wv.most_similar(word, topn=6, restrict_vocab=2500)
        click.echo(f"{word:>8}: {', '.join(neighbour for neighbour, _ in nearest)}")
    if model is not None:
        learner.save(model)
        click.echo(f"\nTry: onlinew2v similar {model} list")
