import pytest
from helpers import invoke

from onlinew2v.cli.wording import printable, with_flags

FLAGS = {"skip_bad": "--skip-bad", "window": "--window", "loss": "--loss", "subwords": "--subwords"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass `skip_bad=True`, or see `window`", "pass --skip-bad, or see --window"),
        (
            "with loss='hs' or window=None; subwords=(3, 6).",
            "with --loss hs or --window none; --subwords 3,6.",
        ),
        ("see skip_bad", "see --skip-bad"),
        ("the window of 'skip_bad' in skip_bad.txt, `other` a/window=3", None),
    ],
)
def test_arguments_become_flags_and_other_text_stays(message, expected):
    assert with_flags(message, FLAGS) == (expected or message)


def test_escape_codes_are_shown_and_not_obeyed():
    assert printable("é\x1b[2J\nnext") == "é\\x1b[2J next"


def test_the_flags_help_is_the_docstrings():
    help_text = " ".join(invoke("train", "--help").split())
    assert "With --loss hs, the most tokens between rebuilds" in help_text
