#!/usr/bin/env python3
"""Measure what docs/text.md states: the tokenizers, and vector files beside gensim's reader."""

import json
import random
import tempfile
import uuid
from functools import partial
from pathlib import Path

from gensim_peer import gensim
from measures import Corpus, Table, parser, race, seconds, trained, warm_up

from onlinew2v.text import Tokenizer
from onlinew2v.vectors.word2vec_files import read_vectors, write_word2vec

# A post is a film review's sentence with one of these, so that every rule of `social` is at work.
TRIMMINGS = (
    "RT @user{0}: {1} #tag{0} https://t.co/x{0}",
    "@user{0} I don't know... {1} :) &amp; so on",
    "{1} it’s 10/10 😂 #tag{0}",
    "{1}",
)


def logs_of(corpus: Corpus) -> dict[str, list[str]]:
    paths = sorted(corpus.data.glob("logs/*_2k.*"))
    return {path.name: path.read_text().splitlines() for path in paths}


def texts_of(corpus: Corpus) -> dict[str, list[str]]:
    rows = (corpus.data / "subjectivity.jsonl").read_text().splitlines()
    reviews = [json.loads(row)["text"] for row in rows]
    posts = [TRIMMINGS[i % 4].format(i % 500, text) for i, text in enumerate(reviews)]
    logs = sum(logs_of(corpus).values(), [])
    return {"corpus": corpus.lines[:100_000], "posts": posts * 6, "logs": logs * 8}


def learning(corpus: Corpus) -> None:
    table, names = Table("Sentences learned a second, over `words`"), ("words", "social", "log")
    for name in names:
        trained(["a b"], tokenizer=name)
    for text, lines in texts_of(corpus).items():
        # Without refits, learning is at its fastest, and the tokenizer weighs the most.
        passes = [partial(trained, lines, tokenizer=name, max_pairs=0) for name in names]
        times = race(passes, rounds=5)
        table.add(text=text, social=f"{times[0] / times[1]:.2f}", log=f"{times[0] / times[2]:.2f}")


def splitting(corpus: Corpus) -> None:
    table = Table("Microseconds to split a sentence without Numba")
    texts, bits = texts_of(corpus), random.Random(0).getrandbits
    texts["logs with UUIDs"] = [f"{line} {uuid.UUID(int=bits(128))}" for line in texts["logs"]]
    pairs = zip(texts.items(), ("words", "social", "log", "log"), strict=True)
    for (text, lines), name in pairs:
        # In a second pass, the logs have new UUIDs.
        passes = lines[:8000], lines[8000:16_000] if "UUID" in text else lines[:8000]
        tokens = Tokenizer(name).tokens
        tokens("warm up")
        split = partial(lambda tokens, lines: sum(map(len, map(tokens, lines))), tokens)
        first, again = (1e6 * seconds(partial(split, some)) / len(some) for some in passes)
        table.add(text=text, tokenizer=name, first_time=f"{first:.1f}", again=f"{again:.1f}")


def log_tokens(corpus: Corpus) -> None:
    table, files = Table("Distinct tokens"), logs_of(corpus)
    for file, lines in (files | {"all": sum(files.values(), [])}).items():
        sizes = {
            name: len(trained(lines, tokenizer=name, min_count=1).wv)
            for name in ("whitespace", "words", "log")
        }
        table.add(file=file, **sizes)


def reading(corpus: Corpus) -> None:
    table, wv = Table("Seconds to read 50,000 vectors"), trained(corpus.lines, max_pairs=0).wv
    theirs = gensim.models.KeyedVectors.load_word2vec_format
    with tempfile.TemporaryDirectory() as folder:
        for name in ("v.vec", "v.bin"):
            path, binary = Path(folder, name), name == "v.bin"
            write_word2vec(path, *wv.most_frequent(50_000), binary=binary, escape=False)
            ours, other = race([partial(read_vectors, path), partial(theirs, path, binary=binary)])
            table.add(file=name, onlinew2v=ours, gensim=other, ratio=f"{other / ours:.1f}x")


STUDIES = {study.__name__: study for study in (learning, splitting, log_tokens, reading)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
