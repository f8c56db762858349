#!/usr/bin/env python3
"""Write the prose corpus: NLTK's Gutenberg and Brown corpora, a sentence per line, in order.

Usage: make_prose.py NLTK_DATA OUT
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SENTENCE_END = re.compile(r"""[.!?]+["')\s]*\s|\n\s*\n""")


def sentences(corpora: Path) -> Iterator[str]:
    for book in sorted(corpora.glob("gutenberg/*.txt")):
        yield from SENTENCE_END.split(book.read_text("latin-1"))
    for sample in sorted(corpora.glob("brown/c[a-r][0-9][0-9]")):
        for tagged in sample.read_text("latin-1").split("\n"):
            yield " ".join(word.rpartition("/")[0] for word in tagged.split())


if __name__ == "__main__":
    found = (re.findall("[a-z]+", text.lower()) for text in sentences(Path(sys.argv[1], "corpora")))
    Path(sys.argv[2]).write_text(
        "".join(f"{' '.join(words)}\n" for words in found if len(words) >= 3)
    )
