"""A map as one HTML page that needs no network."""

import html
from importlib import resources

from onlinew2v.evaluate.pictures import COLOURS, label_of
from onlinew2v.evaluate.projection import WordMap, visible
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath, replacing


def _as_text(text: str) -> str:
    """Plotly reads labels as a small HTML."""
    return html.escape(text, quote=False)


def write_page(word_map: WordMap, path: StrPath) -> None:
    plotly = require("plotly.graph_objects", "plot")
    colours = [COLOURS[cluster] for cluster in word_map.clusters]
    trace = plotly.Scatter(
        x=word_map.points[:, 0].tolist(),
        y=word_map.points[:, 1].tolist(),
        mode="markers+text",
        textposition="middle right",
        textfont={"color": colours, "size": 13},
        marker={"color": colours, "size": 6},
        hoverinfo="text",
        hovertext=[
            f"<b>{_as_text(label_of(word))}</b><br>near {_as_text(', '.join(map(label_of, near)))}"
            for word, near in zip(word_map.words, word_map.neighbours, strict=True)
        ],
        customdata=[[visible(word), _as_text(label_of(word))] for word in word_map.words],
        cliponaxis=False,
    )
    layout = {
        "template": "none",
        "xaxis": {"visible": False},
        "yaxis": {"visible": False},
        "margin": {"l": 10, "r": 60, "t": 50, "b": 10},
        "dragmode": "pan",
    }
    page = plotly.Figure(trace, layout).to_html(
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
