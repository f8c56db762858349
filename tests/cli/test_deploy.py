import json
import subprocess
import sys
from pathlib import Path

import click
import pytest
import uvicorn
from click.testing import CliRunner
from helpers import ROOT, invoke, run, topic_sentences, trained

from onlinew2v import Word2Vec, WordVectors
from onlinew2v.cli.main import cli
from onlinew2v.evaluate import drift


def test_drift_finds_swapped_words_and_gates(folder):
    model, swap = trained(topic_sentences(2000), half_life=20_000), {"a1": "b1", "b1": "a1"}
    model.save("old")
    model.learn_many(
        [swap.get(word, word) for word in tokens] for tokens in topic_sentences(5000, seed=1)
    )
    model.forget("d3"), model.learn_one("fresh"), model.save("new")
    report = drift(Word2Vec.load("old").wv, model.wv)
    assert {move.word for move in report.moved[:2]} == set(swap)
    assert (report.gained, report.lost) == (["fresh"], ["d3"])
    assert report.moved[0].before[0][0] != report.moved[0].after[0][0]
    assert "stability 1.0000" in invoke("drift", "old", "old", "--min-stability", "0.999")
    assert "before:" in run("drift", "old", "new", "--min-stability", "0.999", status=3).stdout
    assert CliRunner().invoke(cli, "drift old new --max-drift 0.3").exit_code == 3


def test_an_operator_s_commands(folder):
    Path("spam.txt").write_text("a0 buy cheap pills\nbuy pills a0 cheap\n" * 3000)
    invoke("train", "text.txt", "-m", "m", "--publish", "out", "--keep-for", "2h")
    invoke("train", "spam.txt", "-m", "m", "--publish", "out", "--max-drift", "0.01")
    assert "held: drift" in invoke("info", "out")
    assert "version 1 is live" in invoke("rollback", "out")
    assert "version 4 is live" in invoke("promote", "out")
    assert "out hides the words" in invoke("forget", "m", "Pills", "--forever")
    assert "pills" not in WordVectors.open("out")
    described = json.loads(invoke("info", "out", "--json"))
    assert described["published"]["held_versions"] == 1
    assert [version["number"] for version in described["versions"]] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "token", "starts"),
    [
        ("", "", True),
        ("--host localhost", "", True),
        ("--host 0.0.0.0", "", False),
        ("--host ::", " ", False),
        ("--host=", "", False),
        ("--host 0.0.0.0", "sesame", True),
        ("--host 0.0.0.0 --allow-anonymous", "", True),
    ],
)
def test_serving_beyond_loopback_needs_a_token(tmp_path, monkeypatch, arguments, token, starts):
    started = []
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: started.append(True))
    command = ["serve", str(tmp_path), *arguments.split()]
    result = CliRunner().invoke(cli, command, env={"ONLINEW2V_TOKEN": token})
    assert (bool(started), result.exit_code) == (starts, 0 if starts else 2)


def test_every_option_can_come_from_the_environment(folder):
    options = [o for c in cli.commands.values() for o in c.params if isinstance(o, click.Option)]
    assert [option.name for option in options if not option.envvar] == []
    environment = {
        "ONLINEW2V_MODEL": "n",
        "ONLINEW2V_VECTOR_SIZE": "3",
        "ONLINEW2V_TRAIN_VECTOR_SIZE": "4",
        "ONLINEW2V_WINDOW": "2",
        "ONLINEW2V_CBOW_MEAN": "false",
        "ONLINEW2V_KEEP_BYTES": "1.5GiB",
    }
    Path("short.txt").write_text("a b\n")
    assert CliRunner().invoke(cli, "train short.txt --window 5", env=environment).exit_code == 0
    model = Word2Vec.load("n")
    assert (model.vector_size, model.window, model.cbow_mean) == (4, 5, False)


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("ONLINEW2V_MAX_DRFT", "0.3")
    monkeypatch.setenv("ONLINEW2V_AGO", "soon")
    errors = run("rollback", "out", status=2).stderr
    assert "did you mean ONLINEW2V_MAX_DRIFT" in errors
    assert "(from ONLINEW2V_AGO)" in errors


def test_the_drill_through_object_storage(bucket):
    """tests/test_examples.py runs it through a folder on disk."""
    command = [sys.executable, ROOT / "examples" / "release_drill.py", bucket]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "none failed" in result.stdout, result.stderr
