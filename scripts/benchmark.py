#!/usr/bin/env python3
"""Speed, quality and peak memory beside gensim, at equal settings, on one thread.

Each run has a process of its own. The systems take turns, and the medians are compared. Our times
include counting and admitting the words; gensim's leave out its counting pass.
If `fasttext` is on the PATH, it runs too, once.
"""

import collections
import concurrent.futures
import multiprocessing
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measures import REFERENCE, Corpus, Table, parser, seconds, train_gensim, warm_up

from onlinew2v import Word2Vec
from onlinew2v.stream import FileSource
from onlinew2v.stream.feeder import DEFAULT_MAX_BAD, Feeder

HS = {"hs": 1, "negative": 0}
# Our arguments and gensim's.
MODELS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "skipgram": ({}, {}),
    "cbow": ({"architecture": "cbow"}, {"sg": 0}),
    "skipgram-hs": ({"loss": "hs"}, HS),
    "cbow-hs": ({"loss": "hs", "architecture": "cbow"}, HS | {"sg": 0}),
    "skipgram-300": ({"vector_size": 300}, {"vector_size": 300}),
    "subwords": ({"subwords": (3, 6)}, {"kind": "FastText"}),
}
Result = tuple[float, str, dict[str, str]]


def peak_memory() -> str:
    found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return f"{int(found[1]) / 1000:.0f} MB" if found else "?"


def from_file(model: Word2Vec, corpus: Corpus) -> float:
    """The run loop without its checkpoints, as gensim saves nothing either."""

    def learn() -> None:
        with Feeder(model._trainer, [FileSource(corpus.path)], False, DEFAULT_MAX_BAD) as feeder:
            while feeder.step():
                pass

    return seconds(learn)


def from_lists(model: Word2Vec, corpus: Corpus) -> float:
    sentences = corpus.sentences
    return seconds(lambda: model.learn_many(sentences))


def one_by_one(model: Word2Vec, corpus: Corpus) -> float:
    sentences = corpus.sentences

    def learn() -> None:
        for sentence in sentences:
            model.learn_one(sentence)

    return seconds(learn)


def run_ours(
    corpus: Corpus, feed: Callable[..., float], arguments: dict[str, Any], scored: bool
) -> Result:
    warm_up()
    model = Word2Vec(**REFERENCE | arguments)
    return feed(model, corpus), peak_memory(), corpus.quality(model.wv) if scored else {}


def run_gensim(corpus: Corpus, arguments: dict[str, Any], scored: bool) -> Result:
    model, elapsed = train_gensim(corpus, **arguments)
    return elapsed, peak_memory(), corpus.quality(model.wv) if scored else {}


def run_peer(corpus: Corpus, command: list[str], scored: bool) -> Result:
    """A program with word2vec.c's flags. Its counting pass and its output are timed apart."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"-train {corpus.path} -output {folder}/v -size 100 -window 5 -negative 5"
        flags += " -sample 1e-3 -min-count 5 -threads 1 -binary 1 -iter"

        def epochs(count: int) -> float:
            arguments = [*command, *flags.split(), str(count)]
            return seconds(lambda: subprocess.run(arguments, check=True, capture_output=True))

        elapsed = epochs(2) - epochs(1)
        if not scored:
            return elapsed, "", {}
        wv = Word2Vec.from_vectors(f"{folder}/v", tokenizer="whitespace").wv
        return elapsed, "", corpus.quality(wv)


def run_fasttext(corpus: Corpus, program: str) -> Result:
    """Timed by its own last report of words per second, which leaves out counting and saving."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"skipgram -input {corpus.path} -output {folder}/v -t 1e-3 -epoch 1 -thread 1"
        report = subprocess.run([program, *flags.split()], check=True, capture_output=True).stderr
        rate = int(re.findall(rb"words/sec/thread:\s*(\d+)", report)[-1])
        wv = Word2Vec.from_vectors(f"{folder}/v.vec", tokenizer="whitespace").wv
    return (corpus.tokens + len(corpus.lines)) / rate, "", corpus.quality(wv)  # Line ends count.


def apart(function: Callable[..., Result], *arguments: Any) -> Result:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def median_of(runs: list[Result]) -> Result:
    return statistics.median(elapsed for elapsed, _, _ in runs), *runs[0][1:]


def compare(table: Table, corpus: Corpus, tokens: int, name: str, options: Any) -> None:
    ours, theirs = MODELS[name]
    feeds = {"file": from_file, "token lists": from_lists, "learn_one": one_by_one}
    runs: dict[str, list[Result]] = collections.defaultdict(list)
    for turn in range(options.rounds):
        runs["gensim"].append(apart(run_gensim, corpus, theirs, turn == 0))
        if options.pword2vec and name == "skipgram":
            runs["pWord2Vec"].append(apart(run_peer, corpus, [str(options.pword2vec)], turn == 0))
        for label, feed in feeds.items():
            runs[label].append(apart(run_ours, corpus, feed, ours, turn == 0 and label == "file"))
    results = {peer: median_of(runs[peer]) for peer in runs if peer not in feeds}
    if name == "subwords" and (fasttext := shutil.which("fasttext")):
        results["fastText"] = apart(run_fasttext, corpus, fasttext)
    for label in feeds:
        elapsed, memory, _ = median_of(runs[label])
        memory = memory if label == "file" else ""  # The others hold the whole corpus.
        results[f"onlinew2v, {label}"] = elapsed, memory, runs["file"][0][2]
    for system, (elapsed, memory, quality) in results.items():
        rate, ratio = f"{tokens / elapsed / 1e6:.2f}M", f"{results['gensim'][0] / elapsed:.1f}x"
        table.add(
            model=name, system=system, tokens_per_s=rate, ratio=ratio, **quality, peak_memory=memory
        )


if __name__ == "__main__":
    command = parser(__doc__, MODELS)
    command.add_argument(
        "--pword2vec", type=Path, help="an already built pWord2Vec, as a further peer"
    )
    command.add_argument("--rounds", type=int, default=3)
    options = command.parse_args()
    table, tokens = Table("One pass, one thread"), Corpus(options.corpus, options.data).tokens
    for name in options.only:
        compare(table, Corpus(options.corpus, options.data), tokens, name, options)
