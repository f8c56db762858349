"""A map as one HTML page that needs no network."""

import html
from importlib import resources
from typing import Any

from onlinew2v.evaluate.pictures import colours_of, font_size, label_of
from onlinew2v.evaluate.projection import WordMap, visible
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath, replacing


def _as_text(text: str) -> str:
    """Plotly reads labels as a small HTML."""
    return html.escape(text, quote=False)


def write_page(word_map: WordMap, path: StrPath) -> None:
    """Write a page that can be searched and zoomed, and shows a word's neighbours on hover.

    Parameters
    ----------
    word_map
        From `project`.
    path
        The HTML file. It holds its own copy of Plotly, about 5 MB.
    """
    plotly = require("plotly.graph_objects", "plot")
    colours, size = colours_of(word_map), font_size(word_map) + 1
    is_centre = [index < word_map.centres for index in range(len(word_map.words))]
    words = plotly.Scatter(
        x=word_map.points[:, 0].tolist(),
        y=word_map.points[:, 1].tolist(),
        mode="markers+text",
        text=[" "] * len(word_map.words),  # The script fills in the labels that fit.
        textposition="middle right",
        textfont={"color": colours, "size": [size + 7 * big for big in is_centre]},
        marker={"color": colours, "size": [15 if big else 7 for big in is_centre], "opacity": 1},
        hoverinfo="text",
        hovertext=[
            f"<b>{_as_text(label_of(word))}</b><br>near {_as_text(', '.join(map(label_of, near)))}"
            for word, near in zip(word_map.words, word_map.nearest, strict=True)
        ],
        customdata=[[visible(word), _as_text(label_of(word))] for word in word_map.words],
        meta={"centres": word_map.centres},
        cliponaxis=False,
    )
    lines = [plotly.Scatter(**line) for line in _lines_to_centres(word_map)]
    layout = {
        "template": "none",
        "xaxis": {"visible": False, "range": [-0.02, 1.04]},
        "yaxis": {"visible": False, "range": [-0.03, 1.03]},
        "margin": {"l": 10, "r": 60, "t": 50, "b": 10},
        "dragmode": "pan",
        "showlegend": False,
    }
    page = plotly.Figure([words, *lines], layout).to_html(
        include_plotlyjs=True,
        config={
            "scrollZoom": True,
            "displaylogo": False,
            "modeBarButtons": [["zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]],
        },
        div_id="map",
        post_script=resources.files(__package__).joinpath("page.js").read_text("utf-8"),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _lines_to_centres(word_map: WordMap) -> list[dict[str, Any]]:
    """One trace for each colour. In Plotly, a point that is None breaks a line."""
    if not word_map.centres:
        return []
    paths: dict[str, list[Any]] = {}
    points = word_map.points.tolist()
    for point, group, colour in zip(points, word_map.groups, colours_of(word_map), strict=True):
        paths.setdefault(colour, []).extend([points[group], point, (None, None)])
    style = {"mode": "lines", "line_width": 1, "opacity": 0.15, "hoverinfo": "skip"}
    return [
        {"x": [x for x, _ in path], "y": [y for _, y in path], "line_color": colour, **style}
        for colour, path in paths.items()
    ]
