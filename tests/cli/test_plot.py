import re
from pathlib import Path

import numpy as np
import pytest
from helpers import invoke, topic_sentences, trained


@pytest.mark.parametrize("method", ["tsne", "pca"])
def test_plots_and_projector_keep_odd_words_as_text(folder, method, caplog):
    odd = ["</script>", "$x^$", "<b>", "a\nb", "\U00020000"]
    trained(topic_sentences(200) + [odd] * 200).save("odd")
    invoke("plot", "odd", "--top", "30", "--method", method)
    page = Path("map.html").read_text()
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert "<script src" not in page
    assert "\\u0026lt;\\u002fscript\\u0026gt;" in page or "&lt;\\u002fscript&gt;" in page
    invoke("export", "odd", "board", "--format", "projector")
    words = Path("board/words.tsv").read_text().splitlines()
    assert "a\\nb" in words
    assert np.loadtxt("board/vectors.tsv").shape == (len(words), 16)


def test_asking_for_words_draws_their_neighbourhoods(folder):
    invoke("plot", "m", "A1", "b1", "c1", "d1", "-o", "map.svg")
    labels = re.findall(r"<!-- ([a-d]\d+) -->", Path("map.svg").read_text())
    assert labels[:4] == ["a1", "b1", "c1", "d1"]
    assert len(labels) > 60


def test_a_formula_in_an_exported_table_stays_text(folder):
    formulas = ["=1+1", "+1", "-1+2", "@SUM(A1)", '"=1+1"', " =1", "'=1"]
    trained([[*formulas, "it's", "a=1"]]).save("odd")
    invoke("export", "odd", "board", "--format", "projector")
    cells = Path("board/words.tsv").read_text().splitlines()
    assert cells == [f"'{formula}" for formula in formulas] + ["it's", "a=1"]
