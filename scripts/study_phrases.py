#!/usr/bin/env python3
"""Measure what docs/phrases.md states, beside gensim's two-pass `Phrases`."""

from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from measures import Corpus, Table, parser, race, trained, warm_up

BEST = 300


def agreement(corpus: Corpus) -> None:
    table, wv = (
        Table(f"Of gensim's {BEST} best-scored phrases"),
        trained(corpus.lines, phrases=True).wv,
    )
    for connectors in (ENGLISH_CONNECTOR_WORDS, frozenset()):
        theirs = Phrases(corpus.sentences, connector_words=connectors)
        scores = theirs.export_phrases()
        for least in (10, 20, 50):
            frequent = [phrase for phrase in scores if theirs.vocab[phrase] >= least]
            best = sorted(frequent, key=scores.get, reverse=True)[:BEST]
            table.add(
                connector_words=bool(connectors),
                least_count=least,
                are_words=f"{sum(phrase in wv for phrase in best) / len(best):.0%}",
            )


def cost(corpus: Corpus) -> None:
    table, lines, models = Table("One pass"), corpus.lines, {}

    def learn(phrases: bool) -> None:
        models[phrases] = trained(lines, phrases=phrases)

    trained(lines[:1000], phrases=True)
    times = race([lambda: learn(False), lambda: learn(True)])
    for (phrases, model), elapsed in zip(models.items(), times, strict=True):
        found = sum("_" in word for word in model.wv)
        speed = f"{times[0] / elapsed:.0%}"
        table.add(phrases=phrases, found=found, speed=speed, **corpus.quality(model.wv))


STUDIES = {study.__name__: study for study in (agreement, cost)}

if __name__ == "__main__":
    options = parser(__doc__, STUDIES).parse_args()
    warm_up()
    for name in options.only:
        STUDIES[name](Corpus(options.corpus, options.data))
