import io
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from onlinew2v import Word2Vec
from onlinew2v.cli.main import cli
from onlinew2v.engine import checkpoint

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "onlinew2v"]
LOSSES = ("ns", "hs", "softmax")
CROWDED = {"max_vocab_size": 30, "min_count": 2, "half_life": 300, "sample": 0.01}
VARIANTS = [
    {},
    {"architecture": "cbow"},
    {"loss": "hs", "rebuild_every": 700},
    {"loss": "hs", "architecture": "cbow", "cbow_mean": False, "subwords": (2, 4)},
    {"loss": "softmax", "window": None, "replay": 1},
    {"subwords": (3, 6), "replay": 2, "vectors": "sum"},
]
every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=str)


def topic_sentences(count, seed=0, topics="abcd", words=25):
    """Each sentence draws on one topic's words, such as a0 to a24, the first most often."""
    rng = random.Random(seed)
    weights = [1 / (rank + 2) for rank in range(words)]
    return [
        [f"{topic}{rank}" for rank in rng.choices(range(words), weights, k=rng.randint(1, 14))]
        for topic in rng.choices(topics, k=count)
    ]


def churning_sentences(count, seed=0):
    """Frequent words that keep changing, so that a small vocabulary must evict."""
    rng = random.Random(seed)
    return [
        [f"w{int(rng.paretovariate(0.6)) + line // 40}" for _ in range(rng.randint(0, 25))]
        for line in range(count)
    ]


def trained(sentences, **arguments):
    model = Word2Vec(**{"vector_size": 16, "min_count": 1, "sample": 0} | arguments)
    model.learn_many(sentences)
    return model


def state_of(model):
    file = io.BytesIO()
    checkpoint.write(model._trainer, file)
    return file.getvalue()


def counts_of(model):
    return {word: model.frequency(word) for word in model.wv}


def topic_purity(wv):
    """The share of frequent words whose nearest neighbour is of their own topic."""
    words = wv.index_to_key[:40]
    found = wv.most_similar_many(words, 1)
    return sum(word[0] == near[0][0][0] for word, near in zip(words, found, strict=True)) / len(
        words
    )


def run(*arguments, status=0, **options):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )
    assert result.returncode == status, result.stderr
    return result


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def invoke(*arguments):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
