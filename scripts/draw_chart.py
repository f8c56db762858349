#!/usr/bin/env python3
"""Draw the ratios in benchmark.py's output. Usage: draw_chart.py OUTPUT.md CHART.png"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

COLOURS = {"gensim": "#999999", "pWord2Vec": "#c2571a", "onlinew2v, file": "#1b6ca8"}

rows = [
    [cell.strip() for cell in line.split("|")[1:5]]
    for line in Path(sys.argv[1]).read_text().split("\n")
]
rows = [row for row in rows if len(row) == 4 and row[1] in COLOURS]
axes = Figure((7, 0.3 * len(rows) + 1), dpi=110).add_subplot()
bars = axes.barh(
    [f"{model}: {system.removesuffix(', file')}" for model, system, _, _ in rows],
    [float(ratio.removesuffix("x")) for *_, ratio in rows],
    color=[COLOURS[system] for _, system, _, _ in rows],
)
axes.bar_label(bars, [f" {ratio} ({rate}/s)" for _, _, rate, ratio in rows])
axes.invert_yaxis()
axes.margins(x=0.25, y=0.02)
axes.set_xlabel("tokens per second on one thread, as a multiple of gensim's")
axes.spines[["top", "right"]].set_visible(False)
axes.figure.savefig(sys.argv[2], bbox_inches="tight")
