#!/usr/bin/env python3
"""Speed, quality and peak memory beside gensim, at equal settings, on one thread.

Each run has a process of its own. The systems take turns, and the medians are compared. Our times
include counting and admitting the words; gensim's leave out its counting pass.
A mature model has `max_pairs=0`; a young one counts pairs and refits, as the defaults do at first.
"""

import collections
import concurrent.futures
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gensim_peer
from llvmlite import binding
from measures import REFERENCE, Corpus, Table, parser, seconds, train_gensim, warm_up

from onlinew2v import Word2Vec, WordVectors
from onlinew2v.stream import FileSource, Source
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


def peak_memory(process: int | str = "self") -> str:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return f"{int(found[1]) / 1000:.0f} MB" if found else "?"


def drain(source: Source, model: Word2Vec) -> None:
    """The run loop without its checkpoints."""
    with Feeder(model._trainer, [source], False, DEFAULT_MAX_BAD) as feeder:
        while feeder.step():
            pass


def run_ours(corpus: Corpus, arguments: dict[str, Any], scored: bool) -> Result:
    warm_up()
    model = Word2Vec(**REFERENCE | arguments)
    elapsed = seconds(lambda: drain(FileSource(corpus.path), model))
    return elapsed, peak_memory(), corpus.quality(model.wv) if scored else {}


def run_gensim(corpus: Corpus, arguments: dict[str, Any], scored: bool) -> Result:
    model, elapsed = train_gensim(corpus, **arguments)
    memory = peak_memory(gensim_peer.process().pid)
    return elapsed, memory, corpus.quality(model.wv) if scored else {}


def run_pword2vec(corpus: Corpus, program: Path, scored: bool) -> Result:
    """Timed by its own last report, which leaves out counting, and reading the text as well."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "-size 100 -window 5 -negative 5 -sample 1e-3 -min-count 5 -threads 1 -iter 1"
        files = ["-train", str(corpus.path), "-output", f"{folder}/v", "-binary", "1"]
        report = subprocess.run([program, *flags.split(), *files], check=True, capture_output=True)
        vectors = WordVectors.load_word2vec_format(f"{folder}/v", binary=True)
    rate = 1000 * float(re.findall(rb"Words/sec: ([\d.]+)k", report.stdout)[-1])
    # Its words are those that it keeps, and the ends of lines.
    words = sum(count for count in corpus.counts.values() if count >= 5) + len(corpus.lines)
    return words / rate, "?", corpus.quality(vectors) if scored else {}


def hold_to_avx2() -> None:
    """For the processes that are started from now on."""
    features = binding.get_host_cpu_features().flatten()
    os.environ["NUMBA_CPU_FEATURES"] = features.replace("+avx512", "-avx512")


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(table: Table, corpus: Corpus, tokens: int, name: str, options: Any) -> None:
    ours, theirs = MODELS[name]
    systems = {"gensim": (run_gensim, theirs), "mature": (run_ours, ours | {"max_pairs": 0})}
    if "subwords" not in ours:  # With them there are no refits.
        systems["young"] = run_ours, ours
    if options.pword2vec and name == "skipgram":
        systems["pWord2Vec"] = run_pword2vec, options.pword2vec
    runs: dict[str, list[Result]] = collections.defaultdict(list)
    for turn in range(options.rounds):
        for system, (run, arguments) in systems.items():
            runs[system].append(apart(run, corpus, arguments, turn == 0))
    times = {system: statistics.median(run[0] for run in runs[system]) for system in runs}
    for system, elapsed in times.items():
        _, memory, quality = runs[system][0]
        rate, ratio = f"{tokens / elapsed / 1e6:.2f}M", f"{times['gensim'] / elapsed:.1f}x"
        table.add(
            model=name, system=system, tokens_per_s=rate, ratio=ratio, **quality, peak_memory=memory
        )


if __name__ == "__main__":
    command = parser(__doc__, MODELS)
    command.add_argument("--rounds", type=int, default=3)
    command.add_argument("--avx2", action="store_true", help="leave AVX-512 unused")
    command.add_argument("--pword2vec", type=Path, help="that program, as a further peer")
    options = command.parse_args()
    if options.avx2:
        hold_to_avx2()
    table, tokens = Table("One pass, one thread"), Corpus(options.corpus, options.data).tokens
    for name in options.only:
        compare(table, Corpus(options.corpus, options.data), tokens, name, options)
