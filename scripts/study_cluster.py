#!/usr/bin/env python3
"""Measure what docs/cluster.md states, on worker processes of this machine."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster
from measures import Corpus, Table, parser, warm_up

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource, Progress, Session


@contextlib.contextmanager
def cluster_of(workers: int) -> Iterator[Client]:
    where = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=0, **where) as cluster,
        Client(cluster, direct_to_workers=True) as client,
    ):
        client.run(warm_up)
        yield client


def write_parts(corpus: Corpus, folder: str, parts: int, repeats: int = 1) -> None:
    for part in range(parts):
        with Path(folder, f"{part}.txt").open("w") as file:
            file.writelines(["\n".join(corpus.lines[part::parts]) + "\n"] * repeats)


def learn(folder: str, client: Client | None) -> tuple[Word2Vec, Progress]:
    with tempfile.TemporaryDirectory() as scratch, Session(Path(scratch, "m")) as session:
        return session.model, session.learn(FileSource(folder), client=client)


def quality(corpus: Corpus) -> None:
    table = Table("The corpus over several workers")
    for workers in (1, 4, 8):
        with tempfile.TemporaryDirectory() as folder, cluster_of(workers) as client:
            write_parts(corpus, folder, workers)
            model, _ = learn(folder, client if workers > 1 else None)
            table.add(workers=workers, **corpus.quality(model.wv))


class Rounds(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.seen: list[Any] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg.startswith("round"):
            self.seen.append(record.args)


def speed(corpus: Corpus) -> None:
    logger, rounds = logging.getLogger("onlinew2v"), Rounds()
    logger.addHandler(rounds)
    logger.setLevel(logging.DEBUG)
    with tempfile.TemporaryDirectory() as folder:
        write_parts(corpus, folder, 2, repeats=30)
        alone = learn(folder, None)[1]
        with cluster_of(2) as client:
            shared = learn(folder, client)[1]
    _, size, workers, merge_seconds = rounds.seen[-1]
    Table("Two workers against one process").add(
        tokens=f"{shared.new_tokens / 1e6:.0f}M",
        one_process=f"{alone.rate / 1e6:.2f}M/s",
        two_workers=f"{shared.rate / 1e6:.2f}M/s",
        ratio=f"{shared.rate / alone.rate:.2f}x",
        rounds=len(rounds.seen),
        sent_per_worker_and_round=f"{size / workers / 1e6:.0f} MB",
        merge_per_worker=f"{merge_seconds / workers:.2f} s",
    )


STUDIES = {study.__name__: study for study in (quality, speed)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
