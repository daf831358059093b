"""The paper's layouts and the comparison, on scores whose averages are worked by hand."""

import shutil
import subprocess
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest

from crowlib.data.benchmarks import BENCHMARKS
from crowlib.data.csvfiles import read_own_csv
from crowlib.evaluation.formats import escape_latex, write_tables
from crowlib.evaluation.intervals import holm, sign_flip_p
from crowlib.evaluation.layouts import lay_out
from crowlib.evaluation.metrics import h_score
from crowlib.evaluation.plots import threshold_curves
from crowlib.evaluation.published import compare, read_published
from crowlib.evaluation.results import Results
from crowlib.evaluation.runs import DatasetFacts, Run, describe
from crowlib.evaluation.scores import summarise
from crowlib.experiment.config import Config

ENDS = "", " low", " high"
TWO_WAYS = [("lab", "field"), ("field", "lab")]
ODD = '=1+1 a_b & 5% $x$ #{}~^\\ | <b> *[c]* "d" -- `e` é 猫 🐦'


def row(method, seen, unseen, pair=TWO_WAYS[0], **others):
    return {
        **{"dataset": "toy", "backbone": "b", "variant": "default", "split": "4/2"},
        **{
            "protocol": "discovery",
            "seed": "0",
            "notes": "",
            "class_count": "given",
            "method": method,
        },
        **{"source": pair[0], "target": pair[1], "seen": seen, "unseen": unseen},
        **others,
    }


def results_of(rows, pairs=TWO_WAYS, **config):
    setups = Config(datasets=[{"name": "any"}], **config).setups()
    setups = {name: setup.model_dump(mode="json") for name, setup in setups.items()}
    runs = [
        Run(
            m,
            v,
            describe(setups[v], m),
            describe(setups["default"], m),
            "",
            m == "kmeans",
        )
        for m, v in dict.fromkeys((r["method"], r["variant"]) for r in rows)
    ]
    shares = defaultdict(lambda: 70)
    names = dict.fromkeys(r["dataset"] for r in rows)
    return Results(rows, runs, [DatasetFacts(n, n, pairs, shares) for n in names])


def write(folder, rows, **config):
    results = results_of(rows, **config)
    write_tables(folder, [*lay_out(results), *compare(results)])
    return lambda name: read_own_csv(folder / f"{name}.csv")


def test_h_scores_come_from_mean_accuracies_and_the_average_from_h_scores(tmp_path):
    rows = [
        *(row("crow", 100, 20), row("crow", 20, 100, TWO_WAYS[1])),
        *(row("crow", 100, 60, seed="1"), row("crow", 60, 100, TWO_WAYS[1], seed="1")),
        *(row("crow", 90, 30, p, split="2/4", seed=s) for p in TWO_WAYS for s in "01"),
    ]
    table = write(tmp_path, rows)
    assert table("summary") == [
        {"Method": "crow", "toy 4/2": "70.0", "toy 4/2 std": "14.14", "toy 2/4": "45.0"}
        | {"toy 2/4 std": "0.0", "Average": "57.5", "Average std": "7.07", "Notes": ""}
    ]
    (by_pair,) = table("pairs-toy-4-2")
    assert (by_pair["lab→field"], by_pair["Average"]) == ("54.17", "70.0")
    (accuracy,) = table("accuracy-70-seen")
    assert (accuracy["toy (2/4) seen"], accuracy["toy (2/4) unseen"]) == (
        "90.0",
        "30.0",
    )


def test_marks_ties_gaps_and_partial_averages(tmp_path):
    figures = {"crow": 80.04, "dcc": 79.96, "glc": 70, "san": 60}
    rows = [row(m, x, x, pair) for m, x in figures.items() for pair in TWO_WAYS]
    rows += [row("crow", 50, 50, pair, split="2/4") for pair in TWO_WAYS]
    rows += [row("gcd", 99, 99), row("gcd", 99, 99, split="2/4")]
    table = write(tmp_path, rows)
    text = (tmp_path / "summary.md").read_text()
    lines = [line.replace(" ", "") for line in text.splitlines() if line[:2] == "| "]
    assert lines[1:] == [
        "|crow|**80.0**|50.0|65.0|",
        "|dcc|**80.0**|||",
        "|glc|_70.0_|||",
        "|san|60.0|||",
        "|gcd<sup>1,2</sup>|(99.0)|(99.0)||",
    ]
    assert "1. toy 4/2: only 1 of 2 pairs" in text
    partial = table("pairs-toy-4-2")[-1]
    assert [partial[c] for c in ("lab→field", "field→lab", "Average")] == [
        "99.0",
        "",
        "",
    ]


def test_intervals_and_paired_differences_by_hand(tmp_path):
    figures = {"glc": (62, 71, 83), "crow": (60, 70, 80), "dcc": (50,)}
    rows = [
        row(method, x, x, seed=str(seed))
        for method, values in figures.items()
        for seed, x in enumerate(values)
    ]
    crow, glc, dcc = write(tmp_path, rows, pairs=TWO_WAYS[:1])("intervals")
    # t is 4.303 for three seeds; the deviations are 10 and, for the differences, 1.
    assert [crow[f"H-score{end}"] for end in ENDS] == ["70.0", "45.16", "94.84"]
    assert [glc[f"difference{end}"] for end in ENDS] == ["2.0", "-0.48", "4.48"]
    assert [dcc[f"difference{end}"] for end in ENDS] == ["-10.0", "", ""]
    assert "only the seeds and pairs that both have" in dcc["Notes"]
    assert "+2.0 {[}$-$0.5, +4.5{]}" in (tmp_path / "intervals.tex").read_text()
    summary = summarise(rows, {"toy": 1})
    assert (summary[1]["h_score_low"], summary[1]["h_score_high"]) == (45.16, 94.84)
    assert np.isnan([summary[2][f"h_score_{x}"] for x in ("std", "low", "high")]).all()


def test_winning_two_pairs_of_three_is_not_significantly_worse(tmp_path):
    pairs = [*TWO_WAYS, ("lab", "sea")]
    figures = {"crow": (60, 60, 60), "glc": (62, 61, 48)}
    rows = [
        row(method, x, x, pair, seed=seed)
        for method, values in figures.items()
        for pair, x in zip(pairs, values, strict=True)
        for seed in "012"
    ]
    table = write(tmp_path, rows, pairs=pairs)
    # One resample in 27 is a single pair three times, so the ends are the extremes.
    for line in table("intervals")[1], table("significance")[0]:
        assert [line[f"difference{end}"] for end in ENDS] == ["-3.0", "-12.0", "2.0"]
    assert [line[c] for c in ("wins", "losses", "ties", "p")] == ["2", "1", "0", "1.0"]


def test_p_values_cover_pairs_and_splits_and_are_corrected(tmp_path):
    gains = {"crow": [0] * 6, "glc": [1, 2, 3, 4, 5, 6], "dcc": [-1, 2, 3, 4, 5, 6]}
    places = [(pair, split) for pair in TWO_WAYS for split in ("4/2", "3/3", "2/4")]
    rows = [
        row(method, 50 + x, 50 + x, pair, split=split)
        for method, values in gains.items()
        for (pair, split), x in zip(places, values, strict=True)
    ]
    glc, dcc = write(tmp_path, rows)("significance")
    # Of the 64 choices of signs, 2 reach a sum of 21 and 4 one of 19.
    assert (glc["p"], glc["corrected p"], glc["wins"]) == ("0.03125", "0.0625", "6")
    assert (dcc["p"], dcc["corrected p"], dcc["losses"]) == ("0.0625", "0.0625", "1")
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    many = np.repeat([1.0, -1.0], [14, 6])  # With equal sizes it is the sign test.
    assert sign_flip_p(many) == pytest.approx(0.1153, abs=0.004)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"classes": "other"}, "classes are not the reference's"),
        ({"data": "other"}, "data are not the reference's"),
        ({"content": "features-2"}, "data are not the reference's"),
        ({"content": "features-2", "backbone": "another"}, None),
    ],
)
def test_only_the_same_problem_is_paired(tmp_path, change, reason):
    same = {"classes": "c", "data": "d", "content": "features-1"}
    rows = [row("crow", 50, 50, **same), row("glc", 60, 60, **same | change)]
    table = write(tmp_path, rows, pairs=TWO_WAYS[:1])
    for line in table("intervals")[1], table("significance")[0]:
        assert line["difference"] == ("" if reason else "10.0")
        assert reason in line["Notes"] if reason else not line["Notes"]


def test_a_method_scored_with_target_labels_is_not_ranked(tmp_path):
    rows = [row(m, x, x) for m, x in {"kmeans": 90, "crow": 80, "glc": 70}.items()]
    write(tmp_path, rows, pairs=TWO_WAYS[:1])
    text = (tmp_path / "summary.md").read_text()
    assert "**80.0**" in text and "_70.0_" in text and " 90.0 " in text
    for name in "summary", "accuracy-70-seen", "intervals", "significance", "measures":
        assert "number of classes was given" in (tmp_path / f"{name}.tex").read_text()


def test_our_methods_stand_under_the_published_ones(tmp_path):
    pair = ("train", "validation")
    common = {"dataset": "visda", "split": "6/6", "backbone": "clip-vit-l14-336"}
    rows = [row("crow-plus", 75, 75, pair, **common)]
    *printed, ours = write(tmp_path, rows, pairs=[pair])("published")
    assert len(printed) == 11 and printed[-1]["visda 6/6"] == "69.2"
    assert [ours[c] for c in ("Method", "Source", "Average")] == [
        "crow-plus",
        "this run",
        "75.0",
    ]
    text = (tmp_path / "published.tex").read_text()
    assert all(
        part in text for part in (r"\label{tab:published}", "OVANet", r"\textbf{75.0}")
    )
    write(tmp_path, [rows[0] | {"backbone": "dinov2-small"}], pairs=[pair])
    assert r"\textbf" not in (tmp_path / "published.tex").read_text()


def test_unida_has_its_own_table(tmp_path):
    rows = [
        row("crow", 80, 20),
        row("crow", 75, np.nan, protocol="unida", split="6/0/0"),
    ]
    table = write(tmp_path, rows, pairs=TWO_WAYS[:1])
    assert table("summary")[0]["Average"] == "32.0"
    assert table("summary-unida") == [
        {"Method": "crow", "toy 6/0/0": "75.0", "Notes": ""}
    ]


def test_variants_join_tables_by_what_they_change(tmp_path):
    variants = [
        {"name": "a", "finetune": {"train": "none"}},
        {"name": "b", "matching": {"threshold": 0.15}},
        {"name": "c", "options": {"dance": {"threshold_scale": 1.5}}},
        {"name": "d", "logit_scale": 5, "matching": {"threshold": 0.6}},
    ]
    figures = {"default": 60, "a": 55, "b": 61, "c": 60, "d": 10}
    rows = [row("crow", x, x, variant=name) for name, x in figures.items()]
    rows += [row("dance", 40, 40, variant="b"), row("dance", 30, 30, variant="c")]
    config = {"pairs": TWO_WAYS[:1], "variants": variants}
    table = write(tmp_path, rows, **config)

    def changes(name):
        return [(r["Method"], r["Variant"], r["toy (4/2) change"]) for r in table(name)]

    default = ("crow", "default", "")
    assert [r["Method"] for r in table("summary")] == ["crow", "dance"]
    assert changes("ablation-finetuning") == [default, ("crow", "a", "-5.0")]
    assert changes("ablation-other") == [default, ("crow", "d", "-50.0")]
    assert changes("ablation-thresholds")[2:] == [
        *(("dance", "default", ""), ("dance", "c", "-10.0"))
    ]
    (curves,) = threshold_curves(results_of(rows, **config)).values()
    assert curves == {"crow": {0.5: 61, 1: 60}, "dance": {1: 40, 1.5: 30}}


def test_the_comparison_takes_the_nearest_experiment_and_states_differences(tmp_path):
    pair = ("train", "validation")
    common = {"dataset": "visda", "split": "6/6", "backbone": "clip-vit-l14-336"}
    rows = [
        row("crow", 70, 70, pair, **common),
        row("crow", 60, 60, pair, **common, variant="deep"),
        row("uniot", 50, 50, pair, **common | {"backbone": "dinov2-small"}),
    ]
    deep = {"name": "deep", "finetune": {"train": "blocks"}}
    config = {"backbone": "clip-vit-l14-336", "variants": [deep], "pairs": [pair]}
    table = write(tmp_path, rows, **config)
    head, blocks, uniot = table("comparison")
    columns = "Table", "H-score ours", "H-score published", "H-score gap"
    assert [head[c] for c in columns] == ["4", "70.0", "67.8", "2.2"]
    assert "momentum 0.9 here; the paper names none" in head["Notes"]
    assert "momentum" not in blocks["Notes"]
    assert "our implementation" in uniot["Notes"]
    assert [blocks[c] for c in columns] == ["2, 3", "60.0", "69.2", "-9.2"]
    assert "row for 1.0" in blocks["Notes"]
    assert "backbone is dinov2-small here and clip-vit-l14-336" in uniot["Notes"]
    assert "finetune.train is head here and blocks in the paper" in uniot["Notes"]
    assert [r["visda 6/6"] for r in table("summary")] == ["70.0", "50.0"]


def test_one_pair_is_compared_with_that_pair_only(tmp_path):
    pair = ("amazon", "dslr")
    rows = [row("crow", 80, 80, pair, dataset="office31", split="16/15")]
    table = write(tmp_path, rows, pairs=[pair])
    (whole,) = table("comparison")
    assert whole["H-score gap"] == ""
    assert "pairs: 1 here and 6 in the paper" in whole["Notes"]
    (single,) = table("comparison-pairs")
    assert (single["H-score published"], single["H-score gap"]) == ("83.8", "-3.8")


def test_published_figures_agree_with_each_other_or_say_why_not():
    printed, summary, settings = defaultdict(list), defaultdict(list), set()
    for r in read_published():
        if r["seen"] and r["h_score"]:
            mean = h_score(float(r["seen"]), float(r["unseen"]))
            assert mean == pytest.approx(float(r["h_score"]), abs=0.2), r
        if r["h_score"]:
            key = ("dataset", "split", "source", "target", "method", "setting")
            printed[tuple(r[name] for name in key)].append(r)
        if r["table"] == "2":
            summary[r["method"]].append(r)
        if r["source"]:
            pair = r["source"], r["target"]
            assert pair in permutations(BENCHMARKS[r["dataset"]].domains, 2)
            assert r["split"] in BENCHMARKS[r["dataset"]].splits
            settings.add((r["dataset"], r["split"], pair))
    assert len(settings) + len(BENCHMARKS["visda"].splits) == 75
    for records in printed.values():
        assert len({r["h_score"] for r in records if not r["note"]}) <= 1, records
    for *cells, average in summary.values():
        mean = np.mean([float(cell["h_score"]) for cell in cells])
        assert (abs(mean - float(average["h_score"])) > 0.11) == bool(average["note"])


def odd_tables(folder):
    pairs = [(ODD, "[x]"), ("[x]", ODD)]
    rows = [
        row(
            "crow",
            60,
            40,
            pair,
            dataset=ODD,
            split=ODD,
            backbone=ODD,
            notes=ODD,
            **more,
        )
        for pair in pairs
        for more in ({}, {"variant": "=*[v]_1"})
    ]
    variants = [{"name": "=*[v]_1", "finetune": {"train": "none"}}]
    return write(folder, rows, pairs=pairs, variants=variants)


def test_names_stay_text(tmp_path):
    table = odd_tables(tmp_path)
    assert table("ablation-finetuning")[1]["Variant"] == "=*[v]_1"
    assert ",'=*[v]_1," in (tmp_path / "ablation-finetuning.csv").read_text()
    assert "<b> *" not in (tmp_path / "all.html").read_text()
    assert r"\| \<b\> \*\[c\]\*" in (tmp_path / "summary.md").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    odd_tables(tmp_path / "odd")
    pairs = list(permutations(BENCHMARKS["officehome"].domains, 2))
    long = [
        row(method, 60, 40, pair, dataset="officehome", split=split)
        for method in ("crow", "gcd")
        for pair in pairs
        for split in BENCHMARKS["officehome"].splits
    ]
    write(tmp_path / "long", long, pairs=pairs)
    tables = [path.read_text() + r"\clearpage" for path in tmp_path.glob("*/*.tex")]
    assert any(r"\begin{longtable}" in table for table in tables)
    alphabet = escape_latex(" ".join(map(chr, range(0x250))))
    start = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}"
    start += r"\begin{document}"
    (tmp_path / "all.tex").write_text(
        "\n".join([start, *tables, alphabet, r"\end{document}"])
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
