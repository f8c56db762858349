#!/usr/bin/env python3
"""Measure what docs/queries.md states. Run it with OPENBLAS_NUM_THREADS=1."""

import collections
import functools
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from fastapi.testclient import TestClient
from gensim_peer import gensim
from measures import Corpus, Table, parser, race, seconds, trained, warm_up, zipf_sentences

from onlinew2v import Word2Vec, WordVectors
from onlinew2v.serve import create_app
from onlinew2v.text.splitting import split_for
from onlinew2v.vectors.recommending import DEFAULT_RECENCY

MILLION = 1_000_000


def each(call: Any, items: Any, **options: Any) -> Any:
    return lambda: [call(item, **options) for item in items]


def as_gensim(words: list[str], vectors: Any) -> Any:
    theirs = gensim.models.KeyedVectors(vectors.shape[1])
    theirs.add_vectors(words, vectors)
    return theirs


def time_search(table: Table, name: str, wv: WordVectors, theirs: Any, shrinkage: float) -> None:
    """The words asked for are spread evenly over the logarithm of their rank."""
    keys = theirs.index_to_key
    words = [keys[int(rank) - 1] for rank in np.geomspace(1, len(wv), 200)]
    first = seconds(lambda: wv.most_similar(words[0], shrinkage=shrinkage))
    exact = wv.most_similar_many(words, shrinkage=shrinkage)
    found = each(wv.most_similar, words, shrinkage=shrinkage)()
    shared = [len(dict(a).keys() & dict(b).keys()) for a, b in zip(found, exact, strict=True)]
    some = words[::10]
    gensims, ours = race(
        [each(theirs.most_similar, some), each(wv.most_similar, some, shrinkage=shrinkage)]
    )
    table.add(
        vectors=name,
        shrinkage=f"{shrinkage:g}",
        first_query=f"{first:.2f} s",
        per_query=f"{ours / len(some) * 1e3:.1f} ms",
        times_gensim=f"{gensims / ours:.1f}x",
        of_exact_top_ten=f"{np.mean(shared) / 10:.2%}",
    )


def million(corpus: Corpus, folder: Path) -> None:
    table = Table("One most_similar among a million published words")
    model = trained(corpus.lines, min_count=1)
    # Real text has too few words, so it is filled up with copies in which each word has a suffix.
    for suffix in "abcdefgh":
        if len(model.wv) < MILLION:
            lines = corpus.lines[: len(corpus.lines) // 2]
            model.learn_many(line.replace(" ", f"{suffix}0 ") for line in lines)
    model.publish(folder)
    wv = WordVectors.open(folder)
    theirs = as_gensim(*wv.most_frequent())
    for shrinkage in (5, 0):
        time_search(table, f"{len(wv):,} trained", wv, theirs, shrinkage)
    for first in range(0, 50_000, 10_000):
        model.learn_many(corpus.lines[first : first + 10_000])
        model.publish(folder)
    wv.refresh()
    time_search(table, "the same, five deltas later", wv, theirs, 5)
    with TestClient(create_app(folder)) as client:
        ask = each(
            client.get, [f"/neighbours?word={word}" for word in theirs.index_to_key[:5000:50]]
        )
        print(f"\n/neighbours, in process: {race([ask])[0] * 10:.1f} ms")


def synthetic(corpus: Corpus, folder: Path) -> None:
    table = Table("The same, where neighbours are hard to tell apart")
    trained(zipf_sentences(MILLION, 4 * MILLION), min_count=1).publish(folder)
    wv = WordVectors.open(folder)
    theirs = as_gensim(*wv.most_frequent())
    for shrinkage in (5, 0):
        time_search(table, "trained on random text", wv, theirs, shrinkage)
    vectors = np.random.default_rng(0).standard_normal(wv.vectors.shape, np.float32)
    theirs = as_gensim(wv.index_to_key, vectors)
    Word2Vec.from_vectors(theirs).publish(folder / "random")
    time_search(table, "random", WordVectors.open(folder / "random"), theirs, 5)


def reviews(corpus: Corpus) -> list[str]:
    records = (corpus.data / "subjectivity.jsonl").read_text().splitlines()
    return [json.loads(record)["text"] for record in records]


def first_pass(model: Word2Vec, folder: Path, embed: Any, sentences: list[Any]) -> list[float]:
    """The seconds that a live model takes, that a newly opened folder takes, and to open it."""
    split_for.cache_clear()  # A tokenizer remembers what it has seen, for all folders.
    for_live, for_published = (json.loads(json.dumps(sentences)) for _ in range(2))
    opened: list[WordVectors] = []
    opening = seconds(lambda: opened.append(WordVectors.open(folder)))
    live = seconds(lambda: embed(model.wv, for_live))
    return [live, seconds(lambda: embed(opened[0], for_published)), opening]


def one_by_one(wv: WordVectors, sentences: list[Any]) -> None:
    collections.deque(map(wv.embed, sentences), 0)


EMBEDDED: dict[str, dict[str, Any]] = {
    "defaults": {},
    "after a delta": {},
    "weighted": {"pooling": "weighted"},
    "phrases": {"phrases": True},
    "subwords": {"subwords": (3, 6)},
    "social": {"tokenizer": "social"},
    "log": {"tokenizer": "log"},
}
EMBEDDING_CALLS = {
    "one text": (one_by_one, False),
    "one token list": (one_by_one, True),
    "many texts": (WordVectors.embed_many, False),
    "many token lists": (WordVectors.embed_many, True),
}


def embedding(corpus: Corpus, folder: Path) -> None:
    table, texts = Table("Embedding: the share of the live rate on a first pass"), reviews(corpus)
    for name, settings in EMBEDDED.items():
        model = trained(corpus.lines, max_pairs=0, **settings)
        model.publish(folder / name)
        if name == "after a delta":
            model.learn_many(corpus.lines[:10_000])
            model.publish(folder / name)
        cells = {}
        for call, (embed, is_split) in EMBEDDING_CALLS.items():
            sentences = list(map(model.wv.tokenize, texts)) if is_split else texts
            rounds = [first_pass(model, folder / name, embed, sentences) for _ in range(7)]
            live, published, opening = np.median(rounds, axis=0)
            cells[call] = f"{published / len(texts) * 1e6:.1f} µs, {live / published:.2f}"
        table.add(model=name, **cells, open=f"{opening * 1e3:.0f} ms")


def one_at_a_time(
    table: Table, name: str, model: Word2Vec, folder: Path, inputs: dict[str, list[Any]]
) -> None:
    """Add a row for a snapshot, and one for the same after a tiny delta."""
    for version in (name, "the same, after a delta"):
        model.publish(folder)
        cells = {}
        for kind, sentences in inputs.items():
            rounds = [first_pass(model, folder, one_by_one, sentences) for _ in range(3)]
            live, published, opening = np.median(rounds, axis=0)
            cells[kind] = f"{published / len(sentences) * 1e6:.1f} µs, {live / published:.2f}"
        table.add(vectors=version, **cells, open=f"{opening * 1e3:.0f} ms")
        model.learn_one(model.wv.index_to_key[:2])


def vocabularies(corpus: Corpus, folder: Path) -> None:
    table, random = Table("One list of 20 tokens, in large vocabularies"), np.random.default_rng(0)
    for count, size in ((100_000, 300), (400_000, 100), (MILLION, 100)):
        model = trained(
            zipf_sentences(count, 2 * count), min_count=1, max_pairs=0, vector_size=size
        )
        words, draws = np.array(model.wv.index_to_key), random.random((10_000, 20))
        inputs = {
            "Zipf": words[(len(words) ** draws).astype(int) - 1].tolist(),
            "uniform": words[(len(words) * draws).astype(int)].tolist(),
            "unknown": np.char.add("?", words[(len(words) * draws).astype(int)]).tolist(),
        }
        one_at_a_time(table, f"{len(words):,} x {size}", model, folder / str(count), inputs)


def long_texts(corpus: Corpus, folder: Path) -> None:
    table, text = Table("One long text"), " ".join(filter(str.isascii, reviews(corpus)))
    inputs = {
        f"{size:,} characters": [text[at : at + size] for at in range(0, len(text) - size, size)]
        for size in (1000, 3000, 10_000, 50_000, 200_000)
    }
    one_at_a_time(table, "defaults", trained(corpus.lines, max_pairs=0), folder, inputs)


def changing(corpus: Corpus, folder: Path) -> None:
    model, texts = trained(corpus.lines), reviews(corpus)
    table = Table(f"After each learn_one, among {len(model.wv):,} live words")
    for name, read in {
        "word in wv": lambda: "king" in model.wv,
        "get_index": lambda: model.wv.get_index("king"),
        "index_to_key": lambda: model.wv.index_to_key,
        "key_to_index": lambda: model.wv.key_to_index,
        "most_similar": lambda: model.wv.most_similar("king"),
    }.items():
        [elapsed] = race(
            [each(lambda t, read=read: (model.learn_one(t), len([read()])), texts[:50])]
        )
        table.add(call=f"`{name}`", time=f"{elapsed / 50 * 1e3:.2f} ms")


def subwords(corpus: Corpus, folder: Path) -> None:
    table, model = Table("Deltas with subwords"), trained(corpus.lines, subwords=(3, 6))
    model.publish(folder)
    wv, size = WordVectors.open(folder), next(folder.glob("*.snapshot")).stat().st_size
    for count in (1, 100, 1000):
        model.learn_many(corpus.lines[:count])
        publishing = seconds(lambda: model.publish(folder))
        wv.refresh()
        table.add(
            sentences=f"{count:,}",
            share_of_snapshot=f"{max(folder.glob('*.delta')).stat().st_size / size:.2%}",
            publish=f"{publishing:.2f} s",
            first_most_similar=f"{seconds(lambda: wv.most_similar('king')):.2f} s",
        )


def counted_recommendations(
    histories: list[list[str]], baskets: list[list[str]], window: int, recency: float
) -> Any:
    """For each basket, the 20 other items that occurred most often near its items."""
    items = sorted({item for history in histories for item in history})
    index = {item: i for i, item in enumerate(items)}
    pairs = [
        (index[item], index[other])
        for history in histories
        for at, item in enumerate(history)
        for other in history[at + 1 : at + 1 + window]
    ]
    counts = scipy.sparse.csr_array((np.ones(len(pairs)), np.transpose(pairs)), (len(items),) * 2)
    counts = counts + counts.T
    for basket in baskets:
        own = [index[item] for item in basket]
        scores = recency ** np.arange(len(own))[::-1] @ counts[own]
        scores[own] = -1
        yield [items[i] for i in np.argpartition(-scores, 20)[:20] if scores[i] > 0]


def recommending(corpus: Corpus, folder: Path) -> None:
    table = Table("Hit@20 from a shopper's last five items")
    shoppers = [line.split() for line in (corpus.data / "purchases.txt").read_text().splitlines()]
    histories, baskets = [items[:-1] for items in shoppers], [items[-6:-1] for items in shoppers]

    wv = trained(histories, min_count=1).wv
    recommenders = {
        f"counts within {window} places": functools.partial(
            counted_recommendations, histories, baskets, window
        )
        for window in (10, 5, 3)
    }
    recommenders["`recommend`"] = lambda recency: map(
        dict, wv.recommend(baskets, 20, recency=recency)
    )
    for name, recommend in recommenders.items():
        hits = [
            np.mean(
                [
                    items[-1] in found
                    for items, found in zip(shoppers, recommend(recency), strict=True)
                ]
            )
            for recency in (1.0, DEFAULT_RECENCY)
        ]
        table.add(recommender=name, all_alike=f"{hits[0]:.4f}", by_recency=f"{hits[1]:.4f}")
    one, many = race([each(wv.recommend, baskets[:1000]), lambda: wv.recommend(baskets[:1000])])
    print(f"\nPer basket: {one:.2f} ms one at a time, {many:.2f} ms in a batch")


STUDIES = {
    study.__name__: study
    for study in (
        million,
        synthetic,
        embedding,
        vocabularies,
        long_texts,
        changing,
        subwords,
        recommending,
    )
}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for study in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            STUDIES[study](Corpus(options.corpus, options.data), Path(scratch))
