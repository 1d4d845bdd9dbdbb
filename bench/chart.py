"""Draws each query's time as a ratio to each peer's, from what `./run bench race --json` wrote."""

import argparse
import json
import statistics
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from bench.race import Figures, ratios

COLOURS = {"ClickHouse": "#c98a00", "DuckDB": "#2f6fb0"}


def read_rows(file: Path) -> list[tuple[str, str, list[float]]]:
    """The workload, the peer and the ratios."""
    rows = []
    for workload, engines in json.loads(file.read_text()).items():
        ours = Figures(**engines.pop("Varve"))
        rows += [(workload, peer, ratios(ours, Figures(**theirs))) for peer, theirs in engines.items()]
    return rows


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("./run bench chart", description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path, help="an .svg or .png file")
    options = parser.parse_args(argv)
    rows = read_rows(options.figures)

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "varve", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.4 * len(rows)), layout="constrained")
    for height, (_, peer, each) in enumerate(rows):
        axes.scatter(each, [height] * len(each), color=COLOURS[peer], alpha=0.45, linewidths=0)
        axes.scatter([statistics.geometric_mean(each)], [height], color="black", marker="|", s=300)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("log")
    ticks = [0.05, 0.1, 0.2, 0.5, 1, 2]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_yticks(range(len(rows)), [f"{workload} against {peer}" for workload, peer, _ in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Varve's time over the peer's. A dot is a query, and the bar their geometric mean.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(options.picture, metadata={"Date": None})
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
