import csv
import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import COMMAND, counts_of, run, topic_sentences, trained, wait_until

from onlinew2v import FormatError, Word2Vec
from onlinew2v.cli.main import cli
from onlinew2v.evaluate import analogy, drift, read_benchmark, similarity
from onlinew2v.settings import NAMES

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


def invoke(*arguments):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_demo_shows_sensible_neighbours():
    lines = dict(line.strip().split(": ") for line in invoke("demo").splitlines() if ": " in line)
    assert {"day", "month", "week", "days"} & set(lines["year"].split(", "))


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
        f"{cosine:.3f}\t{word}\n" for word, cosine in topics.wv.most_similar("a1", topn=3)
    )
    for model in ("m", "v.bin", "v.txt", "out", "out@1"):
        assert invoke("similar", model, "A1", "-n", "3") == expected
        assert "coverage 4 of 5" in invoke("evaluate", model, "pairs.tsv")
    invoke("train", "text.txt", "-m", "warm", "--from-vectors", "v.txt")
    assert Word2Vec.load("warm").vector_size == 16


@pytest.mark.parametrize(
    ("arguments", "message", "status"),
    [
        ("similar m unheard", "'unheard' is not in the vocabulary", 1),
        ("similar nowhere a", "nowhere: No such file", 1),
        ("info text.txt", "not an onlinew2v file", 1),
        ("train text.txt -m m --window 2", "trained with window=10", 1),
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
    assert len(errors) == 1 and errors[0].startswith("error: ") and message in errors[0]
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
    assert [int(row["tokens"]) // 50_000 for row in rows] == [1, 2, 3, 4, 4] and float(
        rows[-1]["score"]
    ) > 0.5
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "content",
    [
        "a1 a2 9\nb1 b2 8.5\n",
        "\ufeffRatings\r\n\r\nWord 1;Word 2;Score\r\nA1;a2;9\r\n;;\r\nb1;B2;8,5\r\n",
        '# note\n"a1", "a2", N, 9\nb1,b2,V,"8.5"',
    ],
)
def test_rating_files_as_people_save_them(content, tmp_path):
    (tmp_path / "f").write_text(content)
    assert read_benchmark(tmp_path / "f").pairs == [("a1", "a2", 9), ("b1", "b2", 8.5)]


def test_scores_against_known_answers(tmp_path):
    (tmp_path / "v").write_text("Man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\npear -1 0 0\n")
    (tmp_path / "q").write_text(
        ": title\nman Woman king queen\nman woman king pear\nman woman king unheard\n"
    )
    wv = Word2Vec.from_vectors(tmp_path / "v", tokenizer="whitespace").wv
    assert tuple(vars(analogy(wv, read_benchmark(tmp_path / "q").questions)).values()) == (
        0.5,
        2,
        3,
    )
    assert similarity(
        wv, [("man", "woman", 1), ("man", "queen", 2), ("man", "pear", 3)]
    ).value == pytest.approx(-1)
    (tmp_path / "q").write_text("a b 1\nc d 2\ne f\n")
    with pytest.raises(FormatError, match="line 3"):
        read_benchmark(tmp_path / "q")


def test_drift_finds_swapped_words_and_gates(folder):
    model, swap = trained(topic_sentences(2000), half_life=20_000), {"a1": "b1", "b1": "a1"}
    model.save("old")
    model.learn_many(
        [swap.get(word, word) for word in tokens] for tokens in topic_sentences(5000, seed=1)
    )
    model.forget("d3"), model.learn_one("fresh"), model.save("new")
    report = drift(Word2Vec.load("old").wv, model.wv)
    assert {move.word for move in report.moved[:2]} == set(swap) and (
        report.gained,
        report.lost,
    ) == (["fresh"], ["d3"])
    assert report.moved[0].before[0][0] != report.moved[0].after[0][0]
    assert "stability 1.0000" in invoke("drift", "old", "old", "--min-stability", "0.999")
    assert "before:" in run("drift", "old", "new", "--min-stability", "0.999", status=3).stdout


@pytest.mark.parametrize("method", ["tsne", "pca"])
def test_plots_and_projector_keep_odd_words_as_text(folder, method, caplog):
    odd = ["</script>", "$x^$", "<b>", "a\nb", "\U00020000"]
    trained(topic_sentences(200) + [odd] * 200).save("odd")
    invoke("plot", "odd", "--top", "30", "--method", method)
    page = Path("map.html").read_text()
    assert Path("map.png").read_bytes().startswith(b"\x89PNG") and "<script src" not in page
    assert "\\u0026lt;\\u002fscript\\u0026gt;" in page or "&lt;\\u002fscript&gt;" in page
    invoke("export", "odd", "board", "--format", "projector")
    words = Path("board/words.tsv").read_text().splitlines()
    assert "a\\nb" in words and np.loadtxt("board/vectors.tsv").shape == (len(words), 16)
