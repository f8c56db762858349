"""What the crash tests share: kill `onlinew2v train` at random, and count what it has learned.

Every record holds an id of its own, so each id's count must end as exactly one.
"""

import itertools
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from onlinew2v import Word2Vec

FLAGS = [
    "--min-count",
    "1",
    "--half-life",
    "none",
    "--vector-size",
    "8",
    "--checkpoint-every",
    "0.05",
]


def command(source: object, model: Path, *flags: str) -> list[str]:
    return [sys.executable, "-m", "onlinew2v", "train", str(source), "-m", str(model), *flags]


def kill_repeatedly(arguments: list[str], model: Path, kills: int, longest: float) -> int:
    """Most kills fall while it learns and saves; returns how many found it still running."""
    landed = 0
    for _ in range(kills):
        before = model.stat().st_mtime_ns if model.exists() else 0
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
            if random.random() < 0.8:
                while process.poll() is None and (
                    not model.exists() or model.stat().st_mtime_ns == before
                ):
                    time.sleep(0.005)
            time.sleep(random.uniform(0, longest))
            landed += process.poll() is None
            process.kill()
            if process.wait() > 0:
                sys.exit(process.communicate()[1])
    return landed


def while_writing(
    write: Callable[[int], None],
    source: object,
    model: Path,
    kills: int,
    finish: Callable[[], object],
    flags: Sequence[str] = (),
) -> int:
    """Returns the number of records written. `finish` is called before the last, calm run."""
    done, ids = threading.Event(), itertools.count()

    def writer() -> None:
        while not done.wait(0.002):
            write(next(ids))

    subprocess.run(command(source, model, *FLAGS, *flags), check=True, capture_output=True)
    thread = threading.Thread(target=writer)
    thread.start()
    try:
        kill_repeatedly(command(source, model, "--follow", *FLAGS, *flags), model, kills, 0.5)
    finally:
        done.set()
        thread.join()
        finish()
    subprocess.run(command(source, model, *flags), check=True, capture_output=True)
    return next(ids)


def check(path: Path, written: int, surviving: set[str] | None = None) -> None:
    model = Word2Vec.load(path)
    counts = {word: model.frequency(word) for word in model.wv if word.startswith("id")}
    expected = {f"id{i}" for i in range(written)}
    lost, twice = (
        (expected if surviving is None else surviving) - set(counts),
        sum(n != 1 for n in counts.values()),
    )
    discarded = (
        "" if surviving is None else f", {len(expected - surviving)} discarded by copytruncate"
    )
    print(f"{written:,} records, {len(lost)} lost, {twice} learned twice{discarded}")
    if lost or twice or not written or set(counts) - expected:
        sys.exit(1)
