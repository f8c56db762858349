"""`onlinew2v score`."""

import contextlib
import heapq
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from onlinew2v.cli.display import logger
from onlinew2v.cli.options import EXISTING, POSITIVE
from onlinew2v.cli.sources import open_sources, reading_options
from onlinew2v.cli.wording import printable
from onlinew2v.errors import SentenceError, SourceError
from onlinew2v.storage.container import is_container
from onlinew2v.stream.sources.base import Source
lazy from onlinew2v.model import Word2Vec
lazy from onlinew2v.stream.records.decoding import decode

_IDLE_SECONDS = 0.05


class _Scored(NamedTuple):
    surprise: float
    place: str
    sentence: Any

    def line(self) -> str:
        text = (
            self.sentence if isinstance(self.sentence, str) else " ".join(map(str, self.sentence))
        )
        return f"{self.surprise:.3f}\t{printable(self.place)}\t{printable(text.strip())}"


@click.command()
@click.argument("model", type=EXISTING)
@click.argument("sources", nargs=-1, required=True)
@click.option("--top", "-n", type=POSITIVE, help="Print only this many, the most surprising first.")
@click.option("--above", type=float, metavar="NATS", help="Print only those that score more.")
@reading_options
@click.option("--skip-bad", is_flag=True, help="Skip bad records, as --follow always does.")
def score(model: Path, sources: tuple[str, ...], **options: Any) -> None:
    """Print how much each record of SOURCES surprises the checkpoint MODEL.

    Each line holds the mean surprise of a record's tokens in nats, the record's place, and its
    text. SOURCES are as for train, and are read from their start. Nothing is learned or saved.
    """
    top, above = options["top"], options["above"]
    if top and options["follow"]:
        raise click.UsageError("--top needs an end, so with --follow use --above")
    if model.is_dir() or not is_container(model):
        raise click.UsageError(f"{model} is not a checkpoint; vectors alone cannot score a record")
    loaded, highest = Word2Vec.load(model), list[_Scored]()
    if not loaded.stats.vocab_size:
        raise click.UsageError(f"{model} knows no words yet, so it cannot score")
    records = 0
    for source, chunk in _chunks(open_sources(sources, options | {"on": loaded.on}, [model])):
        batch, fault = _score(loaded, source, chunk, skips_bad=options["skip_bad"] or source.live)
        records += len(batch)
        batch = [each for each in batch if above is None or each.surprise > above]
        if top:
            highest = heapq.nlargest(top, highest + batch, key=lambda each: each.surprise)
        else:
            _print(batch)
        if fault:
            raise SourceError(f"{fault}. Mend it and run again, or pass `skip_bad=True`")
    if not records:
        raise SourceError("no record had any text to score (see `field` and `where`)")
    _print(highest)


def _print(batch: list[_Scored]) -> None:
    if batch:
        click.echo("\n".join(each.line() for each in batch))


def _chunks(sources: list[Source]) -> Iterator[tuple[Source, Sequence[Any]]]:
    """Finite sources one after another, and live ones in turns."""
    with contextlib.ExitStack() as stack:
        for source in sources:
            stack.callback(source.close)
            source.format = source.format.after({})
            source.start(None)
        while sources:
            is_idle = True
            for source in [each for each in sources if each.live or each is sources[0]]:
                if (chunk := source.read()) is None:
                    sources.remove(source)
                elif len(chunk):
                    yield source, chunk
                    source.advance(len(chunk))
                is_idle &= chunk is not None and not len(chunk)
            time.sleep(_IDLE_SECONDS if is_idle else 0)


def _score(
    model: Word2Vec, source: Source, chunk: Sequence[Any], skips_bad: bool
) -> tuple[list[_Scored], str | None]:
    """A chunk's records up to the first bad one, and what is wrong with that."""
    decoded = decode(chunk, source.format)
    decoded.keep([bool(each.strip() if isinstance(each, str) else each) for each in decoded.values])
    try:
        surprises = model.score_many(decoded.values)
    except SentenceError:  # Scoring them one by one finds those that cannot be tokenized.
        decoded.convert("values", lambda sentence: (sentence, model.score_one(sentence))[0])
        surprises = model.score_many(decoded.values)
    faults = [(index, f"{source.locate(index)}: {cause}") for index, cause in decoded.bad]
    for _, message in faults if skips_bad else ():
        logger.warning("skipped %s", message)
    end, fault = faults[0] if faults and not skips_bad else (len(chunk), None)
    records = zip(surprises.tolist(), decoded.indices, decoded.values, strict=True)
    return [_Scored(it, source.locate(at), text) for it, at, text in records if at < end], fault
