"""Maps and learning curves as images."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onlinew2v.evaluate.projection import WordMap, visible
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath, replacing

logger = logging.getLogger("onlinew2v")

COLOURS = ("#1b6ca8", "#c2571a", "#2b7a3d", "#b3283a", "#6f4aa3", "#7a5230", "#b03a8c", "#147d82")
LABEL_CHARACTERS = 40
_MAX_LABELS = 1500
_SIDES = (
    ("left", "center", 4, 0),
    ("right", "center", -4, 0),
    ("center", "bottom", 0, 3),
    ("center", "top", 0, -3),
)


def label_of(word: str) -> str:
    shown = visible(word)
    return shown if len(shown) <= LABEL_CHARACTERS else shown[: LABEL_CHARACTERS - 1] + "…"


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
        except (RuntimeError, NotImplementedError, OSError):  # Bitmap fonts cannot be scaled.
            continue
        if not missing:
            return families
    logger.warning(
        "no installed font has %s, so they show as boxes; install a Noto font for that script,"
        " such as Noto Sans CJK (fonts-noto-cjk on Debian) for Chinese",
        "".join(map(chr, sorted(missing)[:10])),
    )
    return families or ["DejaVu Sans"]


def draw_map(word_map: WordMap, path: StrPath) -> None:
    """Each word gets a dot, and a label if one fits without covering another."""
    axes = _new_axes(13, 9.5)
    colours = [COLOURS[cluster] for cluster in word_map.clusters]
    axes.scatter(*word_map.points.T, s=9, c=colours, alpha=0.35, linewidths=0)
    axes.set_axis_off()
    axes.set_position((0, 0, 1, 1))
    axes.autoscale_view()
    labels = list(map(label_of, word_map.words[:_MAX_LABELS]))
    size = 13 if len(labels) <= 60 else 10
    style = {"fontfamily": _fonts_for("".join(labels)), "fontsize": size, "parse_math": False}
    taken = np.empty((0, 4))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Said once already, with a remedy.
        for label, point, colour in zip(labels, word_map.points, colours, strict=False):
            text = axes.annotate(
                label, point, (0, 0), textcoords="offset points", color=colour, **style
            )
            for across, down, *offset in _SIDES:
                text.set(ha=across, va=down, position=offset)
                box = text.get_window_extent().padded(1).extents
                if not ((taken[:, :2] < box[2:]) & (taken[:, 2:] > box[:2])).all(axis=1).any():
                    taken = np.vstack([taken, box])
                    break
            else:
                text.remove()
        _save(axes, path)


def draw_curves(curves: Mapping[str, Sequence[tuple[int, float]]], path: StrPath) -> None:
    axes = _new_axes(8, 4.5)
    lines = [axes.plot(*np.transpose(points), marker=".")[0] for points in curves.values()]
    axes.set(xlabel="tokens learned", ylabel="Spearman correlation, or accuracy")
    axes.xaxis.set_major_formatter(require("matplotlib.ticker", "plot").EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, list(curves)).get_texts():
        text.set_parse_math(False)
    _save(axes, path)
