from pathlib import Path

import pytest
from helpers import topic_sentences

PAIRS = "a1\ta2\t9\nb1\tb2\t8.5\na1\tb2\t1\nc1\td1\t0.5\na1\tunheard\t3\n"


@pytest.fixture
def folder(tmp_path, topics, monkeypatch):
    monkeypatch.chdir(tmp_path)
    topics.save("m")
    Path("pairs.tsv").write_text(PAIRS)
    Path("text.txt").write_text(
        "".join(" ".join(tokens) + "\n" for tokens in topic_sentences(30_000))
    )
    return tmp_path
