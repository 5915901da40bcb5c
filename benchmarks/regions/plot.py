"""Draws speed, page faults and peak memory against the size of the arrays."""

from pathlib import Path
from statistics import fmean, geometric_mean

from matplotlib.figure import Figure

from benchmarks.regions.peers import REGION, STOCK, available

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "regions.png"
_MARKERS = "os^vDPX"


def size_name(size):
    for unit, scale in (("MB", 1 << 20), ("KB", 1 << 10)):
        if size >= scale:
            return f"{size // scale} {unit}"
    return f"{size} B"


def _speed_up(replies, peer):
    return geometric_mean(each[STOCK]["ns"] / each[peer]["ns"] for each in replies)


def _faults(replies, peer):
    return fmean(each[peer]["faults"] for each in replies)


def _peak(replies, peer):
    return geometric_mean(each[peer]["peak"] / each[STOCK]["peak"] for each in replies)


def draw(results):
    """`results[size][kernel][peer]` is a worker's reply."""
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    axes = figure.subplot_mosaic("ss;fp", height_ratios=(3, 2))
    for panel, title, summary in (
        (axes["s"], "Speed against stock NumPy, mean of six kernels", _speed_up),
        (axes["f"], "Page faults a call", _faults),
        (axes["p"], "Peak memory of the process against stock", _peak),
    ):
        for peer, marker in zip(available(), _MARKERS, strict=False):
            values = [summary(kernels.values(), peer) for kernels in results.values()]
            weight = {"linewidth": 3, "zorder": 3} if peer == REGION else {"linewidth": 1}
            panel.plot(values, label=peer, marker=marker, markersize=5, **weight)
        panel.set_title(title, loc="left")
        panel.set_xticks(range(len(results)), map(size_name, results), fontsize=8)
        panel.set_xlabel("size of each array")
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    axes["s"].legend(frameon=False)
    axes["f"].set_yscale("symlog", linthresh=1)
    for name in "sp":
        axes[name].yaxis.set_major_formatter("{x:g}x")
    for panel in axes.values():
        panel.set_ylim(bottom=0)
    figure.savefig(PICTURE, dpi=100)
