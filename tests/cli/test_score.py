import json

import pytest
from click.testing import CliRunner
from helpers import topic_sentences, trained

from onlinew2v.cli.score import score
from onlinew2v.errors import SourceError

LINES = ["a0 a1 a2", "", "a0 b3 c5 d9", "never \x1b[2J seen", "b0 b1"]


@pytest.fixture(scope="module")
def model():
    return trained(topic_sentences(1500), loss="hs")


@pytest.fixture
def scored(model, tmp_path):
    model.save(tmp_path / "m")

    def scored(text, *flags, name="a.log", model=tmp_path / "m"):
        (tmp_path / name).write_bytes(text.encode("utf-8", "surrogateescape"))
        result = CliRunner().invoke(score, [str(model), str(tmp_path / name), *flags])
        return result, [line.split("\t") for line in result.stdout.splitlines()]

    return scored


def test_each_record_is_printed_with_its_surprise_and_place(scored, model, tmp_path):
    _, rows = scored("\n".join(LINES))
    assert rows == [
        [f"{model.score_one(text):.3f}", f"{tmp_path}/a.log, line {number}", repr(text)[1:-1]]
        for number, text in enumerate(LINES, 1)
        if text
    ]


def test_only_the_most_surprising(scored, model):
    ranked = sorted(filter(None, LINES), key=model.score_one, reverse=True)
    text = "".join(json.dumps({"t": line}) + "\n" for line in LINES)
    _, rows = scored(text, "--field", "t", "--top", "2", name="a.jsonl")
    assert [row[2] for row in rows] == [repr(line)[1:-1] for line in ranked[:2]]
    _, rows = scored("\n".join(LINES), "--above", str(model.score_one(ranked[1]) + 1e-6))
    assert [row[2] for row in rows] == [repr(ranked[0])[1:-1]]


@pytest.mark.parametrize("bad", ["caf\udce9", "x" * 70_000], ids=["bytes", "long token"])
def test_a_bad_record_ends_the_command_unless_skipped(bad, scored):
    result, rows = scored(f"a0 a1\n{bad}\nb0 b1\n")
    assert isinstance(result.exception, SourceError)
    assert "line 2" in str(result.exception)
    assert [row[2] for row in rows] == ["a0 a1"]
    _, rows = scored(f"a0 a1\n{bad}\nb0 b1\n", "--skip-bad")
    assert [row[2] for row in rows] == ["a0 a1", "b0 b1"]


def test_what_cannot_be_scored_is_refused(scored, tmp_path):
    assert "is not a checkpoint" in scored("a0\n", model=tmp_path)[0].stderr
    assert "--above" in scored("a0\n", "--top", "1", "--follow")[0].stderr
    assert "no record" in str(scored('{"t": "a0"}\n', "--field", "u")[0].exception)
