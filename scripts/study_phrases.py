#!/usr/bin/env python3
"""Measure what docs/phrases.md states, beside gensim's two-pass `Phrases`."""

from gensim_peer import gensim
from measures import Corpus, Table, parser, race, trained, warm_up

from onlinew2v.stop_words import STOP_WORDS

BEST = 300


def is_allowed(phrase: str) -> bool:
    words = phrase.split("_")
    return len(words) <= 3 and not {words[0], words[-1]} & STOP_WORDS


def agreement(corpus: Corpus) -> None:
    table, wv = (
        Table(f"Of gensim's {BEST} best-scored phrases"),
        trained(corpus.lines, phrases=True).wv,
    )
    for connectors in (gensim.models.phrases.ENGLISH_CONNECTOR_WORDS, frozenset()):
        theirs = gensim.models.Phrases(corpus.sentences, connector_words=connectors)
        scores, counts = theirs.export_phrases(), theirs.vocab
        for least in (10, 20, 50):
            frequent = [phrase for phrase in scores if counts[phrase] >= least]
            best = sorted(frequent, key=scores.get, reverse=True)[:BEST]
            allowed = list(filter(is_allowed, best))
            table.add(
                connector_words=bool(connectors),
                least_count=least,
                are_words=f"{sum(phrase in wv for phrase in best) / len(best):.0%}",
                of_those_allowed=f"{sum(phrase in wv for phrase in allowed) / len(allowed):.0%}",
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
