"""Draws the speed of fusion and its peers."""

from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks.fusion.peers import FUSED, FUSED_TWO, NUMEXPR_TWO
from benchmarks.regions.peers import GLIBC, STOCK
from benchmarks.regions.plot import size_name

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "fusion.png"
_MARKERS = "os^vDPX*h"


def draw(arithmetic, calls):
    """In both, `[case, size][peer]` is a worker's reply."""
    figure = Figure(figsize=(12, 5.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_kernels(left, arithmetic)
    _draw_calls(right, calls)
    for panel in (left, right):
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(PICTURE, dpi=100)


def _speed_up(replies, peer, baseline):
    clock = "wall" if peer in (FUSED_TWO, NUMEXPR_TWO) else "cpu"
    return replies[baseline][clock] / replies[peer][clock]


def _draw_kernels(panel, results):
    cases, sizes = (list(dict.fromkeys(column)) for column in zip(*results, strict=True))
    for peer, marker in zip(results[cases[0], sizes[0]], _MARKERS, strict=False):
        values = [
            geometric_mean(_speed_up(results[case, size], peer, STOCK) for case in cases)
            for size in sizes
        ]
        panel.plot(
            values,
            "--" if peer in (FUSED_TWO, NUMEXPR_TWO) else "-",
            label=peer,
            marker=marker,
            markersize=5,
            linewidth=3 if peer == FUSED else 1,
        )
    panel.set_title(f"{len(cases)} kernels and stencils against stock NumPy", loc="left")
    panel.set_xticks(range(len(sizes)), map(size_name, sizes))
    panel.set_xlabel("size of each array")
    panel.set_ylabel("speed, as a geometric mean")
    panel.yaxis.set_major_formatter("{x:g}x")
    panel.set_ylim(bottom=0)
    panel.grid(alpha=0.25)
    panel.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.12))


def _draw_calls(panel, results):
    gains = sorted((_speed_up(each, FUSED, GLIBC), case) for (case, _), each in results.items())
    names = [f"{case.partition('.')[0]} {case.rpartition('.')[2]}" for _, case in gains]
    bars = panel.barh(names, [gain for gain, _ in gains], color="C1")
    panel.bar_label(bars, fmt="{:.2f}x", padding=3)
    panel.axvline(1, color="black", linewidth=1)
    panel.margins(x=0.15)
    panel.xaxis.set_major_formatter("{x:g}x")
    panel.set_title(f"Unedited functions against {GLIBC}", loc="right")
    panel.set_xlabel(f"one thread, {size_name(next(iter(results))[1])} arrays")
