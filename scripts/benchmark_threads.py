#!/usr/bin/env python3
"""What a second worker gains, and how much of the work must go in order. Models are mature."""

import collections
import functools
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from benchmark import apart, drain, hold_to_avx2
from core_distance import nanoseconds_apart
from measures import REFERENCE, Corpus, Table, parser, seconds

from onlinew2v import Word2Vec
from onlinew2v.engine.training import hogwild
from onlinew2v.stream import FileSource, RecordFormat

SKIPGRAM, CBOW = REFERENCE, REFERENCE | {"architecture": "cbow"}
SETTINGS = {
    "window 10": {},
    "window 5": SKIPGRAM,
    "window 5, CBOW": CBOW,
    "window 5, hs": REFERENCE | {"loss": "hs"},
}
ROUNDS = 5
Learn = Callable[[Word2Vec], Any]
MatureModel = functools.partial(Word2Vec, max_pairs=0)


def from_file(path: Path, field: str | None = None) -> Learn:
    return lambda model: drain(FileSource(path, format=RecordFormat(field=field)), model)


def timed(learn: Learn, arguments: dict[str, Any], workers: int) -> float:
    model = MatureModel(workers=workers, **arguments)
    return seconds(lambda: learn(model))


def medians(measure: Callable[[], dict[str, float]]) -> dict[str, float]:
    rounds = [measure() for _ in range(ROUNDS)]
    return {key: float(np.median([each[key] for each in rounds])) for key in rounds[0]}


def two_against_one(learn: Learn, arguments: dict[str, Any]) -> dict[str, float]:
    one, distance, two = timed(learn, arguments, 1), nanoseconds_apart(), timed(learn, arguments, 2)
    with ThreadPoolExecutor(2) as pool:
        unshared = seconds(lambda: list(pool.map(lambda _: timed(learn, arguments, 1), range(2))))
    return {
        "two_workers": one / two,
        "two_models": 2 * one / unshared,
        "ns_between_cores": distance,
    }


def speed(corpus: Corpus) -> None:
    """Two separate models, trained at once, show what the machine allows."""
    table, learn = Table("Two workers against one, from a file"), from_file(corpus.path)
    for name, arguments in SETTINGS.items():
        one, two = (MatureModel(workers=workers, **arguments) for workers in (1, 2))
        learn(one), learn(two)
        table.add(
            settings=name,
            **medians(functools.partial(two_against_one, learn, arguments)),
            similarity_one=corpus.similarity(one.wv)[0],
            two=corpus.similarity(two.wv)[0],
        )


def shares(learn: Learn, arguments: dict[str, Any]) -> dict[str, float]:
    """The CPU time of each stage that goes in order, over one worker's whole time.

    The workers do not train, which leaves the other threads a core, as a larger machine would.
    """
    spent: dict[str, float] = collections.defaultdict(float)
    run, one = threading.Thread.run, timed(learn, arguments, 1)

    def timed_run(thread: threading.Thread) -> None:
        run(thread)
        spent[thread.name.partition("_")[0]] += time.thread_time()

    model = MatureModel(workers=2, **arguments)
    with mock.patch.object(hogwild, "learn"), mock.patch.object(threading.Thread, "run", timed_run):
        started = time.thread_time()
        learn(model)
        calling = time.thread_time() - started
    return {
        "calling_thread": calling / one,
        "reading_thread": spent["onlinew2v-read"] / one,
        "reservoir": spent["onlinew2v"] / one,
    }


def serial(corpus: Corpus) -> None:
    table = Table("Serial shares")
    with tempfile.TemporaryDirectory() as folder:
        records, rows = corpus.as_records(Path(folder))
        inputs: dict[str, Learn] = {
            "plain file": from_file(corpus.path),
            "JSON Lines": from_file(records, "text"),
            "CSV": from_file(rows, "text"),
            "list of texts": lambda model: model.learn_many(corpus.lines),
            "list of token lists": lambda model: model.learn_many(corpus.sentences),
            "iterator of texts": lambda model: model.learn_many(iter(corpus.lines)),
        }
        for name, learn in inputs.items():
            learn(MatureModel(workers=2))
            for model, arguments in (("skip-gram", SKIPGRAM), ("CBOW", CBOW)):
                found = medians(functools.partial(shares, learn, arguments))
                cells = {stage: f"{share:.1%}" for stage, share in found.items()}
                ceiling = 16 / (1 + 15 * max(found.values()))  # Amdahl's law.
                table.add(input=name, model=model, **cells, on_16_cores=f"{ceiling:.1f}x")


STUDIES = {study.__name__: study for study in (speed, serial)}

if __name__ == "__main__":
    command = parser(__doc__, STUDIES)
    command.add_argument("--avx2", action="store_true", help="leave AVX-512 unused")
    options = command.parse_args()
    if options.avx2:
        hold_to_avx2()
    for name in options.only:
        apart(STUDIES[name], Corpus(options.corpus, options.data))
