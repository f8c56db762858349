"""Maps and learning curves as images."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onlinew2v.evaluate.layout import ASPECT
from onlinew2v.evaluate.projection import WordMap, visible
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath, replacing

logger = logging.getLogger("onlinew2v")

# All are dark enough to read on white. Those that differ most come first.
_COLOURS = (
    *("#1b6ca8", "#c2571a", "#2b7a3d", "#6f4aa3", "#b3283a", "#0f8589"),
    *("#7a5230", "#c0399a", "#77770f", "#4d5560", "#2a35b0", "#9c6b00"),
)
_LABEL_CHARACTERS = 40
_HEIGHT = 9.0  # In inches.
_MAX_LABELS = 1500
# Where a label may stand beside its dot: its two alignments, and its offset in points.
_SIDES: tuple[tuple[str, str, int, int], ...] = (
    ("left", "center", 4, 0),
    ("right", "center", -4, 0),
    ("center", "bottom", 0, 3),
    ("center", "top", 0, -3),
    ("left", "bottom", 2, 2),
    ("left", "top", 2, -2),
    ("right", "bottom", -2, 2),
    ("right", "top", -2, -2),
)


def label_of(word: str) -> str:
    """The word made visible, and cut short if it is long."""
    shown = visible(word)
    return shown if len(shown) <= _LABEL_CHARACTERS else shown[: _LABEL_CHARACTERS - 1] + "…"


def colours_of(word_map: WordMap) -> list[str]:
    """Each word's colour, which is that of its group."""
    return [_COLOURS[group % len(_COLOURS)] for group in word_map.groups]


def font_size(word_map: WordMap) -> int:
    """The fewer the words, the larger their labels."""
    return 15 if len(word_map.words) <= 100 else 11 if len(word_map.words) <= 300 else 10


def _new_axes(width: float, height: float) -> Any:
    figure = require("matplotlib.figure", "plot").Figure((width, height), dpi=130)
    require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
    return figure.add_subplot()


def _save(axes: Any, path: StrPath) -> None:
    with replacing(path) as file:
        axes.figure.savefig(file, format=Path(path).suffix[1:] or "png", bbox_inches="tight")


def _fonts_for(text: str) -> list[str]:
    """The default font, and installed ones for the characters that it lacks."""
    manager = require("matplotlib.font_manager", "plot")
    families, missing = [], set(map(ord, text))
    default = manager.findfont("DejaVu Sans")
    for path in [
        default,
        *sorted(manager.findSystemFonts(), key=lambda path: ("Regular" not in path, path)),
    ]:
        try:
            font = manager.get_font(path)
            if covered := {point for point in missing if font.get_char_index(point)}:
                manager.fontManager.addfont(path)  # Its cached list may be older than the font.
                families.append(font.family_name)
                missing -= covered
        except RuntimeError, NotImplementedError, OSError:  # Bitmap fonts cannot be scaled.
            continue
        if not missing:
            return families
    logger.warning(
        "no installed font has %s, so they show as boxes; install Noto fonts (on Debian,"
        " fonts-noto-cjk for Chinese, Japanese and Korean, and fonts-noto-core for other scripts)",
        "".join(map(chr, sorted(missing)[:10])),
    )
    return families or ["DejaVu Sans"]


def draw_map(word_map: WordMap, path: StrPath) -> None:
    """Give each word a dot, and a label if one fits without covering another.

    Parameters
    ----------
    word_map
        From `project`. Its centres are larger and in bold, with a line to each neighbour.
    path
        Its suffix chooses the format, such as `.png`, `.svg` or `.pdf`.
    """
    axes = _new_axes(_HEIGHT * ASPECT, _HEIGHT)
    axes.set(position=(0, 0, 1, 1), xlim=(-0.06, 1.06), ylim=(-0.04, 1.04))
    axes.set_axis_off()
    points, colours, centres = word_map.points, colours_of(word_map), word_map.centres
    if centres:
        lines = np.stack([points[word_map.groups], points], axis=1)
        collection = require("matplotlib.collections", "plot").LineCollection
        axes.add_collection(collection(lines, colors=colours, alpha=0.13, linewidths=0.8))
    axes.scatter(*points.T, s=12, c=colours, alpha=0.5, linewidths=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Said once already, with a remedy.
        _add_labels(axes, word_map)
        _save(axes, path)


def _add_labels(axes: Any, word_map: WordMap) -> None:
    labels = list(map(label_of, word_map.words[:_MAX_LABELS]))
    size = font_size(word_map)
    plain = {"fontfamily": _fonts_for("".join(labels)), "fontsize": size, "parse_math": False}
    taken = np.empty((0, 4))
    marks = zip(labels, word_map.points, colours_of(word_map), strict=False)
    for index, (label, point, colour) in enumerate(marks):
        style, sides = plain | {"color": colour}, _SIDES
        if index < word_map.centres:
            badge = {"boxstyle": "round,pad=0.25", "facecolor": colour, "linewidth": 0}
            style |= {"fontsize": size + 3, "fontweight": "bold", "color": "white", "bbox": badge}
            sides = (("center", "center", 0, 0), *_SIDES)
        text = axes.annotate(label, point, (0, 0), textcoords="offset points", **style)
        for across, down, *offset in sides:
            text.set(ha=across, va=down, position=offset)
            box = text.get_window_extent().padded(8 if index < word_map.centres else 2).extents
            if not ((taken[:, :2] < box[2:]) & (taken[:, 2:] > box[:2])).all(axis=1).any():
                taken = np.vstack([taken, box])
                break
        else:
            if index >= word_map.centres:  # A word that was asked for is never left out.
                text.remove()


def draw_curves(curves: Mapping[str, Sequence[tuple[int, float]]], path: StrPath) -> None:
    """Draw scores against the tokens learned.

    Parameters
    ----------
    curves
        By the name of a benchmark, its pairs of tokens and score.
    path
        As in `draw_map`.
    """
    axes = _new_axes(8, 4.5)
    lines = [axes.plot(*np.transpose(points), marker=".")[0] for points in curves.values()]
    axes.set(xlabel="tokens learned", ylabel="Spearman correlation, or accuracy")
    axes.xaxis.set_major_formatter(require("matplotlib.ticker", "plot").EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, list(curves)).get_texts():
        text.set_parse_math(False)
    _save(axes, path)
