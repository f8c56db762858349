"""Choose the words of a two-dimensional map, and place them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from onlinew2v.errors import SettingsError
from onlinew2v.evaluate.layout import Points, clusters_of, placed
from onlinew2v.stop_words import STOP_WORDS
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE
from onlinew2v.vectors.store import normalized

METHODS = ("tsne", "pca")
MIN_WORDS, MAX_WORDS = 3, 20_000
# By default the words asked for share this many neighbours, which is what reads well on a page.
_NEIGHBOURS_IN_ALL, _MOST_NEIGHBOURS = 80, 30
_NEIGHBOURS_ON_HOVER = 5


@dataclass(frozen=True)
class WordMap:
    """Words in order of importance, which decides who gets a label where there is little room.

    Attributes
    ----------
    words
        First the `centres`, then the rest.
    points
        Each word's place in the unit square.
    groups
        Each word's colour: the index of its centre if the map has any, and else its cluster.
    centres
        How many words were asked for and drawn with their neighbours.
    nearest
        For each word, its nearest words in the whole vocabulary.
    """

    words: list[str]
    points: Points
    groups: list[int]
    centres: int
    nearest: list[list[str]]


def visible(word: str) -> str:
    r"""The word as typed, but with escapes for what cannot be seen, such as a newline.

    Examples
    --------
    >>> print(visible("a\nb"), visible(" "))
    a\nb ' '
    """
    shown = "".join(
        character
        if character.isprintable() or _is_joiner(word, at)
        else character.encode("unicode_escape").decode()
        for at, character in enumerate(word)
    )
    return shown if shown.strip() else repr(word)


def _is_joiner(word: str, at: int) -> bool:
    """Whether a character shapes a joined emoji, a region's flag, or a word of Persian, say."""
    is_tag = "\U000e0020" <= word[at] <= "\U000e007f" and word[0] == "🏴"
    return is_tag or (word[at] in "\u200c\u200d" and at > 0 and not word[at - 1].isascii())


def project(
    wv: WordVectors,
    words: Sequence[str] | int = 300,
    method: str = "tsne",
    *,
    neighbours: int | None = None,
    shrinkage: float = DEFAULT_SHRINKAGE,
) -> WordMap:
    """Map some words with their neighbours, or the most frequent words.

    Parameters
    ----------
    wv
        The vectors.
    words
        The words to draw, or how many of the most frequent, leaving out stop words.
    method
        `"tsne"` keeps near words together and spreads them over the page. `"pca"` is linear.
    neighbours
        How many to add for each of the words. By default, about 80 are shared among them.
    shrinkage
        As in `WordVectors.most_similar`.

    Examples
    --------
    >>> from onlinew2v import Word2Vec
    >>> model = Word2Vec(min_count=1)
    >>> model.learn_many(["the cat chased the dog", "the dog bit a cat"])
    >>> word_map = project(model.wv, ["cat"], "pca", neighbours=3)
    >>> word_map.words[0], word_map.points.shape
    ('cat', (4, 2))
    """
    if method not in METHODS:
        raise SettingsError(f"`method` must be one of {METHODS}, not {method!r}")
    groups: dict[str, int] = {}
    if isinstance(words, int):
        asked = _most_frequent(wv, words)
    else:
        asked = list(dict.fromkeys(words))
        if neighbours is None:
            neighbours = min(_NEIGHBOURS_IN_ALL // max(len(asked), 1), _MOST_NEIGHBOURS)
        if neighbours and len(asked) <= MAX_WORDS:
            groups = _neighbourhoods(wv, asked, neighbours, shrinkage)
    chosen = list(groups) or asked
    if not MIN_WORDS <= len(chosen) <= MAX_WORDS:
        raise SettingsError(
            f"a map needs from {MIN_WORDS} to {MAX_WORDS:,} words, not {len(chosen):,}"
        )
    points = placed(normalized(wv[chosen]), method)
    nearest = wv.most_similar_many(chosen, _NEIGHBOURS_ON_HOVER, shrinkage=shrinkage)
    return WordMap(
        words=chosen,
        points=points,
        groups=list(groups.values()) or clusters_of(points),
        centres=len(asked) if groups else 0,
        nearest=[[word for word, _ in found] for found in nearest],
    )


def _most_frequent(wv: WordVectors, count: int) -> list[str]:
    """Without stop words, unless the vocabulary has hardly any others."""
    others = (word for word in wv.index_to_key if not _is_stop_word(word))
    chosen = list(itertools.islice(others, count))
    return chosen if len(chosen) >= MIN_WORDS else wv.index_to_key[:count]


def _is_stop_word(word: str) -> bool:
    """In any case, and as a contraction such as `it's` too. A lone letter says no more."""
    is_letter = len(word) == 1 and word.isascii() and word.isalpha()
    return is_letter or STOP_WORDS.issuperset(word.lower().split("'"))


def _neighbourhoods(
    wv: WordVectors, centres: list[str], count: int, shrinkage: float
) -> dict[str, int]:
    """The centres and then their neighbours, each with the index of the centre that is nearest."""
    groups = {word: group for group, word in enumerate(centres)}
    found = wv.most_similar_many(centres, count, shrinkage=shrinkage)
    scored = [(score, word, group) for group, near in enumerate(found) for word, score in near]
    for _, word, group in sorted(scored, reverse=True):
        groups.setdefault(word, group)
    return groups
