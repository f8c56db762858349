"""Tables that are written for other programs: TensorBoard's projector, and spreadsheets."""

import re
from pathlib import Path

import numpy as np

from onlinew2v.evaluate.projection import visible
from onlinew2v.storage.atomic import StrPath, replacing
from onlinew2v.vectors import WordVectors

# A spreadsheet takes the quotes off a cell before it looks for a formula.
_FORMULA = re.compile("""'*\\s*["=+\\-@＝＋－＠]""")
_PROJECTOR_CONFIG = """embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "words.tsv"
}
"""


def as_cell(text: str) -> str:
    """The text on one line, after an apostrophe if a spreadsheet would run it as a formula.

    Examples
    --------
    >>> as_cell("=1+1"), as_cell("tea")
    ("'=1+1", 'tea')
    """
    shown = visible(text)
    return "'" + shown if _FORMULA.match(shown) else shown


def export_projector(wv: WordVectors, directory: StrPath) -> None:
    """Write a folder for `tensorboard --logdir`; its two TSV files also load on their own.

    Parameters
    ----------
    wv
        The words to write, which come most frequent first.
    directory
        It is made if it does not exist.
    """
    folder, (words, vectors) = Path(directory), wv.most_frequent()
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "vectors.tsv") as file:
        np.savetxt(file, vectors, "%.6g", "\t")
    with replacing(folder / "words.tsv") as file:
        file.write("".join(f"{as_cell(word)}\n" for word in words).encode())
    with replacing(folder / "projector_config.pbtxt") as file:
        file.write(_PROJECTOR_CONFIG.encode())
