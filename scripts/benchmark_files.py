#!/usr/bin/env python3
"""Time the file source: many alike files, idle following, resuming, and a plain file.

benchmark_files.py many | idle | resume | rate CORPUS
"""

import argparse
import statistics
import tempfile
import threading
import time
from pathlib import Path

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, Session

BANNER = "this file is licensed under the usual terms\n" * 20


def write_small_files(folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        text = f"report {number} follows\n" + "nothing else happened\n" * (number % 40)
        (folder / f"{number}.log").write_text(BANNER + text)


def seconds_to_learn(source: Path, model: Path) -> float:
    """From opening the checkpoint to saving it."""
    started = time.perf_counter()
    with Session(model, vector_size=8) as session:
        session.learn(FileSource(source))
    return time.perf_counter() - started


def many(folder: Path) -> None:
    seconds = {}
    for count in (10, 2000, 20_000):  # The first warms up.
        write_small_files(folder / str(count), count)
        runs = (folder / f"model{count}-{run}" for run in range(3))
        seconds[count] = min(seconds_to_learn(folder / str(count), model) for model in runs)
    print(
        f"2,000 files: {seconds[2000]:.2f} s; 20,000: {seconds[20_000]:.2f} s;"
        f" ratio {seconds[20_000] / seconds[2000]:.1f}"
    )


def idle(folder: Path) -> None:
    write_small_files(folder / "logs", 10_000)
    for source in (folder / "logs", folder / "logs" / "*.log"):
        seconds_to_learn(source, folder / "model")
        with Session(folder / "model") as session:
            follower = threading.Thread(
                target=session.learn, args=[FileSource(source, follow=True)]
            )
            follower.start()
            time.sleep(5)
            before = time.process_time()
            time.sleep(20)
            print(f"{source.name}: {(time.process_time() - before) / 20:.1%} of a core")
            session.stop()
            follower.join()


def resume(folder: Path) -> None:
    """The lines hold few words, since only their bytes matter here."""
    seconds = {}
    for name, megabytes in (("warm", 0), ("empty", 0), ("large", 1000)):
        log, model = folder / f"{name}.log", folder / f"{name}.w2v"
        with log.open("w") as file:
            for number in range(megabytes):
                file.write(f"request {number:<984} served\n" * 1000)
        seconds_to_learn(log, model)
        with log.open("a") as file:  # So that all of it must be hashed again.
            file.write("one more line\n")
        seconds[name] = seconds_to_learn(log, model)
    print(f"empty log: {seconds['empty']:.2f} s; 1 GB log: {seconds['large']:.2f} s")


def rate(corpus: Path) -> None:
    """Neither side is charged for making the model, nor the file for its checkpoints."""
    lines, ratios = corpus.read_text().splitlines(), []
    for _ in range(3):
        model = Word2Vec()
        model.learn_one("warming up")
        started = time.perf_counter()
        model.learn_many(lines)
        in_memory = time.perf_counter() - started
        steps: list[float] = []
        with tempfile.TemporaryDirectory() as folder, Session(Path(folder, "model")) as session:
            started = time.perf_counter()
            session.learn(
                FileSource(corpus), on_step=lambda _, at=steps: at.append(time.perf_counter())
            )
        ratios.append(in_memory / (steps[-1] - started))
    each = ", ".join(f"{ratio:.0%}" for ratio in ratios)
    print(f"a file reaches {statistics.median(ratios):.0%} of learn_many's rate ({each})")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("measure", choices=["many", "idle", "resume", "rate"])
    arguments.add_argument("corpus", nargs="?", type=Path)
    options = arguments.parse_args()
    if options.measure == "rate":
        rate(options.corpus or arguments.error("rate needs a corpus"))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            {"many": many, "idle": idle, "resume": resume}[options.measure](Path(temporary))
