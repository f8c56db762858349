import csv
import json
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND, counts_of, invoke, run, wait_until

from onlinew2v import Word2Vec
from onlinew2v.cli.main import cli
from onlinew2v.settings import NAMES


def test_every_argument_is_a_flag(folder):
    assert set(NAMES) <= {option.name for option in cli.commands["train"].params}
    invoke(
        "train",
        "text.txt",
        "-m",
        "n",
        "--window",
        "none",
        "--subwords",
        "2,3",
        "--no-cbow-mean",
        "--half-life",
        "1e6",
        "--sample",
        "0",
        "--vector-size",
        "8",
    )
    settings = json.loads(invoke("info", "n", "--json"))["settings"]
    assert [settings[name] for name in ("window", "subwords", "cbow_mean", "half_life")] == [
        None,
        [2, 3],
        False,
        1e6,
    ]
    invoke("train", "text.txt", "-m", "n", "--subwords", "2,3")
    assert "30,000" in invoke("info", "n")


def test_reading_commands_take_any_kind_of_model(folder, topics):
    (
        invoke("export", "m", "v.bin"),
        invoke("export", "m", "v.txt"),
        invoke("export", "m", "b", "--binary"),
    )
    topics.publish("out")
    assert Path("b").read_bytes() == Path("v.bin").read_bytes() != Path("v.txt").read_bytes()
    expected = "".join(
        f"{cosine:.3f}\t{word}\n"
        for word, cosine in topics.wv.most_similar("a1", topn=3, shrinkage=0)
    )
    for model in ("m", "v.bin", "v.txt", "out", "out@1"):
        assert invoke("similar", model, "A1", "-n", "3", "--shrinkage", "0") == expected
        assert "coverage 4 of 5" in invoke("evaluate", model, "pairs.tsv")
    invoke("train", "text.txt", "-m", "warm", "--from-vectors", "v.txt")
    assert Word2Vec.load("warm").vector_size == 16


@pytest.mark.parametrize(
    ("arguments", "message", "status"),
    [
        ("similar m unheard", "'unheard' is not in the vocabulary", 1),
        ("similar nowhere a", "nowhere: No such file", 1),
        ("info text.txt", "not an onlinew2v file", 1),
        ("train text.txt -m m --window 2", "trained with --window 10", 1),
        ("train text.txt -m n --window x", "--window", 2),
        ("train nowhere -m n", "no file matches nowhere", 1),
        ("train pairs.tsv -m text.txt", "not an onlinew2v file", 1),
        ("export m m", "overwrite", 2),
    ],
)
def test_an_error_is_one_line(folder, arguments, message, status):
    errors = [
        line
        for line in run(*arguments.split(), status=status).stderr.splitlines()
        if "resuming" not in line
    ]
    assert len(errors) == 1
    assert errors[0].startswith("error: ")
    assert message in errors[0]
    assert not Path("n").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, None])
def test_standard_input_is_saved_however_it_ends(folder, ending):
    command = [
        *COMMAND,
        "train",
        "-",
        "-m",
        "n",
        "--min-count",
        "1",
        "--publish",
        "out",
        "--publish-every",
        "0.05",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"hello world\nlast")
        wait_until(lambda: len(list(folder.glob("out/0*"))) > 1)
        process.send_signal(ending) if ending else process.stdin.close()
        assert process.wait(60) == 0
    assert set(counts_of(Word2Vec.load("n"))) == {"hello", "world"} | (
        set() if ending else {"last"}
    )


def test_learning_curve_goes_on_after_a_resume(folder):
    for source in ("text.txt", "pairs.txt"):
        Path("pairs.txt").write_text("a1 a2\n")
        invoke(
            "train",
            source,
            "-m",
            "n",
            "--evaluate",
            "pairs.tsv",
            "--evaluate-every",
            "50000",
            "--curve",
            "c.csv",
            "--curve-plot",
            "c.png",
        )
    rows = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    assert [int(row["tokens"]) // 50_000 for row in rows] == [1, 2, 3, 4, 4]
    assert float(rows[-1]["score"]) > 0.5
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
