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
    assert Path("map.png").read_bytes().startswith(b"\x89PNG") and "<script src" not in page
    assert "\\u0026lt;\\u002fscript\\u0026gt;" in page or "&lt;\\u002fscript&gt;" in page
    invoke("export", "odd", "board", "--format", "projector")
    words = Path("board/words.tsv").read_text().splitlines()
    assert "a\\nb" in words and np.loadtxt("board/vectors.tsv").shape == (len(words), 16)
