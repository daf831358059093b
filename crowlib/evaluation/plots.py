"""Loss curves, threshold curves (the paper's Figure 5) and matching (its Figure 3)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from crowlib.core.atomic import replacing
from crowlib.evaluation.results import Results, Scores
from crowlib.evaluation.scores import KEY, Row
from crowlib.evaluation.table import display_name
from crowlib.methods.crow.matching import Matches

STYLE: Any = {
    "text.parse_math": False,  # A class may be called "$5".
    "font.size": 9,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
# Okabe and Ito's colours, which survive colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
MARKERS = "os^Dv"
MAX_TICKS = 50

Curve = dict[Any, np.ndarray]
LossCurves = dict[str, dict[str, list[np.ndarray]]]  # By method, variant and seed.


def shown(name: str, limit: int = 24) -> str:
    text = "".join(c if c.isprintable() else " " for c in name)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:], dpi=130)


def threshold_curves(results: Results) -> dict[str, dict[str, Curve]]:
    """By split and method, the H-score of each seed at each multiple of the threshold."""
    curves = {}
    for key in results.splits(results.runs):
        found: dict[str, Curve] = defaultdict(dict)
        for run in results.runs:
            if (factor := run.threshold_factor) and (scores := results.get(run, key)):
                name = f"{run.method} ({run.backbone})" if run.backbone else run.method
                found[name][factor] = scores.by_seed("h_score")
                title = _panel_title(scores)
        if varied := {m: curve for m, curve in found.items() if set(curve) != {1}}:
            curves[title] = varied
    return curves


def sweep_curves(
    rows: Iterable[Row], points: Iterable[Sequence[Any]]
) -> dict[str, dict[str, Curve]]:
    """By split and method, the H-score of each seed at each value of a setting.

    A point is a data set, a method, a variant and the setting's value there.
    """
    values = {tuple(names): value for *names, value in points}
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if (row["dataset"], row["method"], row["variant"]) in values:
            groups[tuple(row[column] for column in KEY)].append(row)
    several = len({key[:2] for key in groups}) > len({key[0] for key in groups})
    curves: dict[str, dict[str, Curve]] = {}
    for (dataset, backbone, method, variant, *_), group in groups.items():
        scores = Scores(group, int(group[0]["dataset_pairs"]))
        name = f"{method} ({backbone})" if several else method
        curve = curves.setdefault(_panel_title(scores), {}).setdefault(name, {})
        value = values[dataset, method, variant]
        curve[value if type(value) in (int, float) else str(value)] = scores.by_seed(
            "h_score"
        )
    return curves


def _panel_title(scores: Scores) -> str:
    part = f", {len(scores.pairs)} of {scores.n_pairs} pairs" if scores.partial else ""
    return f"{scores.rows[0]['dataset']} ({scores.rows[0]['split']}){part}"


@rc_context(STYLE)
def plot_sweep(
    paths: Iterable[Path],
    curves: Mapping[str, Mapping[str, Curve]],
    setting: str,
    names: Mapping[str, str],
) -> None:
    """Draw a panel for each split, and a line for each method."""
    methods = list(dict.fromkeys(method for c in curves.values() for method in c))
    across = min(len(curves), 3)
    down = ceil(len(curves) / across)
    figure = Figure(figsize=(1.2 + 4 * across, 3 * down))
    handles: dict[str, Any] = {}
    for place, (title, by_method) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(down, across, place)
        values = [value for curve in by_method.values() for value in curve]
        is_numeric = not any(isinstance(value, str) for value in values)
        for method, curve in by_method.items():
            index, xs = methods.index(method), sorted(curve) if is_numeric else [*curve]
            scores = np.array([curve[x] for x in xs])
            handles[method] = axes.errorbar(
                xs if is_numeric else [shown(str(x)) for x in xs],
                scores.mean(axis=1),
                scores.std(axis=1, ddof=1) if scores.shape[1] > 1 else None,
                color=COLOURS[index % len(COLOURS)],
                marker=MARKERS[index % len(MARKERS)],
                linestyle="-" if is_numeric else "",
                capsize=2,
            )
        if is_numeric and max(values) >= 50 * min(values) > 0:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(shown(display_name(title, names), 60))
        axes.set(xlabel=shown(display_name(setting, names), 60), ylabel="H-score (%)")
        axes.grid(axis="y", alpha=0.3)
    labels = (shown(display_name(method, names), 36) for method in handles)
    figure.legend(handles.values(), labels, loc="outside right center", frameon=False)
    for path in paths:
        save(figure, path)


@rc_context(STYLE)
def plot_losses(path: Path, curves: LossCurves, title: str) -> None:
    """Draw a panel for each method, since their losses have different scales."""
    across = min(max(len(curves), 1), 4)
    down = max(ceil(len(curves) / across), 1)
    figure = Figure(figsize=(max(3.2 * across, 6), 0.4 + 2.5 * down))
    figure.suptitle(shown(title, 120))
    if not curves:
        figure.text(0.5, 0.5, "No method recorded its losses", ha="center")
    for place, (method, variants) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(down, across, place)
        for index, (variant, seeds) in enumerate(variants.items()):
            style: Any = {
                "color": COLOURS[index % len(COLOURS)],
                "linestyle": ["-", "--", ":"][index // len(COLOURS) % 3],
            }
            for losses in seeds:
                window = ceil(len(losses) / 50)
                smooth = np.convolve(losses, np.ones(window) / window, "valid")
                steps = np.arange(window, len(losses) + 1)
                (line,) = axes.plot(steps, smooth, linewidth=1, **style)
            line.set_label(f" {shown(variant)}")  # A leading underscore would hide it.
        axes.set(title=shown(method), xlabel="Step", ylabel="Loss")
        if [*variants] != ["default"]:
            axes.legend(frameon=False, fontsize=7)
    save(figure, path)


@rc_context(STYLE)
def plot_matching(
    path: Path, found: Matches, classes: Sequence[str], title: str
) -> None:
    """Clusters are ordered by the class they match, with the novel ones last."""
    first_match = np.where(found.novel, len(classes), found.matches.argmax(axis=1))
    order = np.argsort(first_match, kind="stable")
    n_matched = len(order) - int(found.novel.sum())
    figure = Figure(figsize=(12, 2.6 + 0.16 * min(len(order), MAX_TICKS)))
    figure.suptitle(shown(title, 120))
    panels = (
        ("Co-occurrence Γ: source images", found.cooccurrence, None),
        ("Distribution D", found.distribution, 1),
        ("Matches M", found.matches, 1),
    )
    for axes, (name, matrix, top) in zip(figure.subplots(1, 3), panels, strict=True):
        image = axes.imshow(
            matrix[order], cmap="Blues", vmin=0, vmax=top, aspect="auto"
        )
        axes.set(title=name, xlabel="Seen class", ylabel="Target cluster")
        axes.set_xticks(range(len(classes)), map(shown, classes), rotation=90)
        axes.set_yticks(range(len(order)), map(str, order))
        if len(classes) > MAX_TICKS:
            axes.set_xticks([])
        if len(order) > MAX_TICKS:
            axes.set_yticks([])
        axes.axhline(n_matched - 0.5, color=COLOURS[1], linewidth=1)
        if matrix is not found.matches:
            figure.colorbar(image, shrink=0.6)
    note = f"{len(order) - n_matched} unmatched: novel classes"
    axes.text(0.5, 0.01, note, transform=axes.transAxes, ha="center", va="bottom")
    save(figure, path)
