#!/usr/bin/env python3
"""Send real SIGINTs at random moments of learning. After each, learn on, save and load.

Every round starts a new model and feeds it enough new words to make it grow, with a half-life short
enough for decay, rescaling and rebuilding. With one worker, the model must end bit for bit as one
that was never interrupted; with two, it must have the same counts.
"""

import argparse
import collections
import faulthandler
import os
import random
import signal
import tempfile
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from onlinew2v import Word2Vec

COMMON: dict[str, Any] = {"vector_size": 16, "min_count": 1, "half_life": 3000}
VARIANTS: list[dict[str, Any]] = [
    {},
    {"loss": "hs"},
    {"subwords": (3, 3), "replay": 1},
    {"workers": 2},
    {"phrases": True, "max_vocab_size": 34_000},
    {"workers": 2, "loss": "hs"},
]
SENTENCES = [[f"w{20 * i + j}" if j % 2 else f"w{j}" for j in range(20)] for i in range(4000)]
PATIENCE_SECONDS = 120


def learn(model: Word2Vec) -> None:
    """Go on from wherever the model is, one by one and then in batches."""
    for sentence in SENTENCES[model.stats.sentences : 200]:
        model.learn_one(sentence)
    model.learn_many(SENTENCES[model.stats.sentences :])


def interrupt(model: Word2Vec, after: float) -> str | None:
    """The file in which the signal fell, or None if learning had ended."""
    timer, has_ended = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)), False
    try:
        timer.start()
        learn(model)
        has_ended = True
        timer.join()
        time.sleep(1)  # The signal has been sent, so it is raised by the end of this.
    except KeyboardInterrupt as error:
        return (
            None if has_ended else Path(traceback.extract_tb(error.__traceback__)[-1].filename).name
        )
    raise SystemExit(f"a signal was swallowed by {model!r}")


def outcome(model: Word2Vec, path: Path) -> Any:
    # A signal after the last sentence can leave upkeep due, which comes before the next.
    model.learn_one(SENTENCES[0])
    model.save(path)
    loaded = Word2Vec.load(path)
    stats = loaded.stats
    return path.read_bytes() if model.workers == 1 else (stats.tokens, loaded.wv.index_to_key)


def main(signals: int, path: Path) -> None:
    expected, seconds, places = [], [], collections.Counter[str | None]()
    for variant in VARIANTS:
        for _ in range(2):  # The first turn loads the compiled code.
            model, started = Word2Vec(**COMMON | variant), time.perf_counter()
            learn(model)
        seconds.append(time.perf_counter() - started)
        expected.append(outcome(model, path))
    while (done := places.total() - places[None]) < signals:
        faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)  # A hang is a failure.
        which = done % len(VARIANTS)
        model = Word2Vec(**COMMON | VARIANTS[which])
        places[interrupt(model, random.uniform(0, seconds[which]))] += 1
        learn(model)
        if outcome(model, path) != expected[which]:
            raise SystemExit(f"with {VARIANTS[which]}, an interrupted model ended differently")
    del places[None]
    print(f"{signals} signals did no harm; they fell in {dict(places.most_common())}")


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--signals", type=int, default=1000)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
    with tempfile.TemporaryDirectory() as folder:
        main(command.parse_args().signals, Path(folder) / "model")
