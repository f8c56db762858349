"""Score each log line before learning it, and show the most surprising ones.

Usage: unusual_log_lines.py [LOG]. Without a file, it makes up a log.
"""

import heapq
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from onlinew2v import Word2Vec

WARM_UP_LINES = 500  # At first, everything is surprising.


def made_up_log() -> Iterator[str]:
    rng = random.Random(0)
    usual = [
        "accepted connection from 10.0.0.{}",
        "request served in {} ms",
        "cache refresh finished with {} entries",
        "session {} closed by client",
    ]
    for number in range(5000):
        yield rng.choice(usual).format(rng.randrange(250))
        if number == 3000:
            yield "disk controller reset after fatal parity error"
        if number == 4000:
            yield "cache connection closed in request"  # Usual words, in unusual company.


def scored(lines: Iterator[str]) -> Iterator[tuple[float, int, str]]:
    model = Word2Vec(tokenizer="log", loss="hs", architecture="cbow", sample=0, vector_size=32)
    for number, line in enumerate(lines, 1):
        if number > WARM_UP_LINES:
            yield model.score_one(line), number, line.strip()
        model.learn_one(line)


log = iter(Path(sys.argv[1]).read_text().split("\n")) if sys.argv[1:] else made_up_log()
for surprise, number, line in heapq.nlargest(4, scored(log)):
    print(f"{surprise:5.1f}  line {number}: {line}")
