#!/usr/bin/env python3
"""Measure what docs/deployment.md states."""

import collections
import contextlib
import copy
import http.client
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gensim_peer import gensim
from measures import Corpus, Table, parser, seconds, train_gensim, trained, warm_up, zipf_sentences

from onlinew2v import Word2Vec, WordVectors
from onlinew2v.evaluate import DriftGate, drift
from onlinew2v.vectors.published.manifest import DELTA, SNAPSHOT, Manifest, Version
from onlinew2v.vectors.published.retention import Retention


@contextlib.contextmanager
def serving(folder: str) -> Iterator[Callable[[str], Any]]:
    """Runs `onlinew2v serve` on loopback, and gives a function that GETs a path from it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "onlinew2v", "serve", folder, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:

        def get(path: str) -> Any:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", path)
                return json.load(connection.getresponse())

        try:
            for _ in range(300):
                with contextlib.suppress(ConnectionError):
                    get("/health")
                    break
                time.sleep(0.1)
            yield get
        finally:
            server.terminate()


def publishing(_: Corpus) -> None:
    table, lines = Table("A million words"), zipf_sentences(10**6, 3 * 10**6)
    for vectors in ("input", "sum"):
        model = trained(lines, min_count=1, vectors=vectors)
        with tempfile.TemporaryDirectory() as folder:
            model.publish(folder)
            (snapshot,) = Path(folder).glob("*.snapshot")
            served = WordVectors.open(folder)
            with serving(folder) as get:
                for count in (100, 1000, 10_000):
                    model.learn_many(random.sample(lines, count))
                    started = time.perf_counter()
                    version = model.publish(folder)
                    written = time.perf_counter() - started
                    while get("/version")["version"] < version:
                        time.sleep(0.005)
                    visible = time.perf_counter() - started
                    (file,) = Path(folder).glob(f"{version:012d}.*")
                    table.add(
                        vectors=vectors,
                        sentences=f"{count:,}",
                        size=f"{file.stat().st_size / snapshot.stat().st_size:.2%}",
                        publish=f"{written * 1000:.0f} ms",
                        refresh=f"{seconds(served.refresh) * 1000:.0f} ms",
                        served_after=f"{visible * 1000:.0f} ms",
                        open=f"{seconds(lambda: WordVectors.open(folder)) * 1000:.0f} ms",
                    )


def warm_start(corpus: Corpus, saved: Path | None = None) -> None:
    theirs = (
        gensim.models.Word2Vec.load(str(saved)) if saved else train_gensim(corpus, epochs=5)[0]
    ).wv
    stream = corpus.sentences[: len(corpus.lines) * 10**6 // corpus.tokens]
    seen, rng = collections.Counter(word for words in stream for word in words), random.Random(1)
    removed = rng.sample([word for word in theirs.index_to_key[1000:6000] if seen[word] >= 20], 200)
    kept = gensim.models.KeyedVectors(theirs.vector_size)
    kept.add_vectors(
        words := [word for word in theirs.index_to_key if word not in removed], theirs[words]
    )

    def near(wv: Any, word: str) -> set[str]:
        return set([other for other, _ in wv.most_similar(word, topn=100) if other in kept][:10])

    table = Table("From gensim's five-epoch vectors less 200 words, through a million tokens")
    for architecture in ("skipgram", "cbow"):
        model = Word2Vec.from_vectors(kept, architecture=architecture)
        model.learn_many(stream)
        overlap, control = (
            np.mean(
                [
                    len(near(theirs, a) & near(model.wv, b)) / 10
                    for a, b in zip(removed, others, strict=True)
                ]
            )
            for others in (removed, removed[1:] + removed[:1])
        )
        table.add(
            model=architecture,
            similarity_before=corpus.similarity(theirs)[0],
            after=corpus.similarity(model.wv)[0],
            top_10_overlap=overlap,
            random_control=control,
        )


def swap_meanings(table: Table, model: Word2Vec, corpus: Corpus, tokens: int) -> None:
    frequent = [word for word, _ in corpus.counts.most_common(1100)[100:] if word != "river"]
    words = random.Random(0).sample(frequent, 200)
    swap = dict(zip(words, words[::-1], strict=True)) | {"river": "zzyzx"}
    lines = [" ".join(swap.get(word, word) for word in sentence) for sentence in corpus.sentences]
    before, seen = model.wv.snapshot(), model.stats.tokens
    while model.stats.tokens < seen + tokens:
        model.learn_many(
            lines[: (seen + tokens - model.stats.tokens) * len(lines) // corpus.tokens + 1]
        )
    now, then = (
        np.array([wv.get_vector(word, norm=True) for word in words]) for wv in (model.wv, before)
    )
    table.add(
        half_life=f"{model.half_life:,.0f}",
        tokens_before=f"{seen / 1e6:.0f}M",
        after=f"{tokens / 1e6:.0f}M",
        nearer_new_meaning=f"{np.mean((now * then[::-1]).sum(1) > (now * then).sum(1)):.0%}",
        river_renamed_to_a_new_word=model.wv.get_vector("zzyzx", True)
        @ before.get_vector("river", True),
    )


def adaptation(corpus: Corpus) -> None:
    table = Table("100 pairs of frequent words swap their spellings")
    swap_meanings(table, trained(corpus.lines, half_life=2e6), corpus, 4 * 10**6)
    old = trained(corpus.lines * -(-500 * 10**6 // corpus.tokens))
    swap_meanings(table, old, corpus, 10**8)


def spam(corpus: Corpus) -> None:
    table, lines, rng = Table("Drift after more text"), corpus.lines, random.Random(1)
    words = ["crypto", "viagra", "casino", "bitcoin", "jackpot", "xxx", "pillz"]
    flood = [" ".join(rng.sample(["money", *rng.sample(words, 5)], 6)) for _ in range(6500)]
    base, ordinary = trained(lines[:-20_000]), lines[-20_000:]
    for name, text in {
        "2,000 ordinary lines": ordinary[:2000],
        "20,000 ordinary lines": ordinary,
        "500 lines of spam": flood[:500],
        "6,500 lines of spam": flood,
        "6,500 amid the 20,000": ordinary[:10_000] + flood + ordinary[10_000:],
    }.items():
        model = copy.deepcopy(base)
        model.learn_many(text)
        old, new = base.wv.snapshot(), model.wv.snapshot()
        report = drift(old, new)
        table.add(
            text=name,
            stability=report.stability,
            worst_drift=report.worst_drift,
            gate=f"{seconds(lambda old=old, new=new: DriftGate(0.5)(old, new)):.2f} s",
        )


def week(_: Corpus) -> None:
    """The default rule of retention on a manifest, with a simulated clock and 450 MB snapshots."""
    table, size = Table("A week of publishing every 5 s"), 450_000_000
    for deltas in (0, 10):
        manifest, most, back = Manifest(), 0, {60: 0, 3600: 0, 86_400: 0}
        for number, now in enumerate(range(0, 7 * 86_400, 5)):
            kind, part = (DELTA, 2 * deltas) if number % (deltas + 1) else (SNAPSHOT, 1)
            manifest.versions[number] = Version(number, kind, "", size // part, now)
            manifest.make_live(number, now)
            Retention().thin(manifest, now)
            most = max(most, sum(version.size for version in manifest.versions.values()))
            ages = [now - version.published_at for version in manifest.usable()]
            for wanted in (wanted for wanted in back if now >= wanted):
                back[wanted] = max(back[wanted], min(age for age in ages if age >= wanted))
        table.add(
            deltas_per_snapshot=deltas,
            most_disk=f"{most / size:.1f} snapshots",
            a_minute_back=f"{back[60]} s",
            an_hour_back=f"{back[3600] / 3600:.1f} h",
            a_day_back=f"{back[86_400] / 86_400:.1f} days",
        )


STUDIES = {study.__name__: study for study in (publishing, warm_start, adaptation, spam, week)}

if __name__ == "__main__":
    command = parser(__doc__, STUDIES)
    command.add_argument("--gensim-model", type=Path, help="a saved five-epoch model, to skip that")
    options = command.parse_args()
    warm_up()
    for name in options.only:
        extra = [options.gensim_model] if name == "warm_start" else []
        STUDIES[name](Corpus(options.corpus, options.data), *extra)
