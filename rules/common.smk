# The wildcards, and the functions that turn them into inputs and params.
#
#   backbone, dataset    what the features were made with, and of
#   source, target       two domains of the data set
#   split                which classes are seen
#   rows                 `all`, or the subset of the target's classes that the split keeps
#   optional_view        nothing for the clean images, or a slash and an augmented view
#   variant              a named set of settings: `default`, or one of `variants`; in the stages
#                        of a named experiment, also a digest of settings

import re
import sys
from functools import reduce
from math import ceil
from pathlib import Path

from crowlib.data.files import stamp_files
from crowlib.experiment import publication
from crowlib.experiment.budget import allot_token_budget, token_files
from crowlib.experiment.cases import trains_blocks
from crowlib.experiment.datasets import EMOJI_FOLDER, EMOJI_RECEIPT, slug
from crowlib.experiment.default_backbone import require_named_backbone
from crowlib.experiment.forecast import forecast
from crowlib.experiment.hooks import make_plan, plain_errors
from crowlib.experiment.invocation import is_planner, this_run
from crowlib.experiment.job import ERROR_MARK
from crowlib.experiment.methods import method_notes
from crowlib.experiment.plan import CASE
from crowlib.experiment.tracking import Run, Tracker, Untracked, inspected, plain
from crowlib.features.recipe import ENCODING_VERSION, VIEWS
from crowlib.methods.registry import method_traits

plan = make_plan(config)
RUN = Run(Path(workflow.basedir), ancient)
DISPLAY_NAMES = plan.config.display_names
SEEDS = sorted(plan.config.seeds)
TOKEN_BYTES = allot_token_budget(plan)
PART = "[^/]+"

if is_planner():
    if not (NAMES_BACKBONE or "prune" in sys.argv):
        with plain_errors():
            require_named_backbone(plan)
    for warning in plan.warnings:
        print(f"crow: warning: {warning}", file=sys.stderr)
    for line in forecast(plan, TOKEN_BYTES):
        print(f"crow: {line}", file=sys.stderr)


wildcard_constraints:
    backbone=PART,
    dataset=PART,
    domain=PART,
    source=PART,
    target=PART,
    split=PART,
    variant=PART,
    method=PART,
    key=PART,
    rows="all|subset-[0-9a-f]+",
    estimator="estimate|paper",
    view="|".join(VIEWS),
    optional_view=f"(?:[/](?:{'|'.join(VIEWS)}))?",


def own(path):
    """Place a score, table or figure: under `results/`, or in the experiment's folder."""
    return f"{plan.config.folder}/{path}"


def own_log(path):
    return own(path).replace("results", "logs", 1)


def find(table, key, wildcards):
    """Look up what a wildcard stands for, or end the run with a plain message."""
    try:
        return table(key) if callable(table) else table[key]
    except KeyError:
        names = ", ".join(f"{name} {value!r}" for name, value in wildcards.items())
        sys.exit(f"{ERROR_MARK}this configuration has nothing for {names}")


def case(wildcards):
    return find(plan.case, dict(wildcards.items()), wildcards)


def variant(wildcards):
    return find(plan.tags, wildcards.variant, wildcards)


def setup(wildcards):
    return plan.setups[variant(wildcards)]


def setting(key):
    """Take a key of the configuration, as the job's variant sets it."""
    return lambda wildcards: plain(reduce(getattr, key.split("."), setup(wildcards)))


def shared(stage, path):
    """Take a stage's file under the name that variants with its settings share."""

    def file(wildcards):
        tag = plan.tag(variant(wildcards), stage)
        return path.format_map(dict(wildcards.items(), variant=tag))

    return file


# Data sets


def dataset(wildcards):
    return find(plan.datasets, wildcards.dataset, wildcards)


def survey(wildcards):
    return find(dataset(wildcards).surveys, wildcards.domain, wildcards)


def download(wildcards):
    receipt = f"results/downloads/{wildcards.folder}/{wildcards.domain}.txt"
    return find({each.receipt: each for each in plan.downloads}, receipt, wildcards)


def datasets_given_as(kind):
    """Match the names of the data sets that come as `images`, or as `features`."""
    entries = plan.config.datasets
    names = [
        e.name for e in entries if kind == ("features" if e.features else "images")
    ]
    return "|".join(map(re.escape, names)) or "(?!)"


def npz_file(wildcards):
    """A manifest has no backbone, and lists the first set of features."""
    name = wildcards.get("backbone") and case(wildcards).backbone_name
    return plain(dataset(wildcards).npz(wildcards.domain, name))


def npz_mb(wildcards):
    return Path(npz_file(wildcards)).stat().st_size / 2**20


def image_root(wildcards):
    return None if npz_file(wildcards) else plain(dataset(wildcards).root)


def seen_classes(wildcards):
    return case(wildcards).seen


# Extraction


def backbone_spec(wildcards):
    return plain(case(wildcards).backbone)


def hub_backbone(wildcards):
    specs = (trial.case.backbone for trial in plan.trials)
    by_name = {slug(spec.name): spec for spec in specs if spec and not spec.weights}
    return plain(find(by_name, wildcards.model, wildcards))


def hub_weights(wildcards):
    """Wait for the download, unless the weights are the user's own."""
    spec = case(wildcards).backbone
    return [] if spec.weights else f"results/weights/{slug(spec.name)}.txt"


def view_name(wildcards):
    return wildcards.get("view") or wildcards.get("optional_view", "")[1:] or None


def clean_features(wildcards):
    """A view follows the rows of the clean features."""
    path = "results/features/{backbone}/{dataset}/{domain}.h5"
    return path.format(**wildcards) if view_name(wildcards) else []


def count_shards(wildcards):
    n_images = dataset(wildcards).count_images(wildcards.domain)
    return max(ceil(n_images / plan.config.extract.shard_size), 1)


def shards(wildcards):
    """List the parts of a domain that is larger than `extract.shard_size`."""
    folder = Path("results/shards/{backbone}/{dataset}/{domain}".format(**wildcards))
    folder, n = folder / wildcards.get("view", ""), count_shards(wildcards)
    return [f"{folder}/{i + 1}-of-{n}.h5" for i in range(n) if n > 1]


def fits_token_budget(wildcards):
    path = "results/tokens/{backbone}/{dataset}/{domain}{optional_view}.h5"
    return find(TOKEN_BYTES, path.format(**wildcards), wildcards) > 0


# What methods are given


def method_name(wildcards):
    """The rules of CROW's own steps have no `method` wildcard."""
    return find(plan.methods, wildcards.get("method", "crow"), wildcards)


def traits(wildcards):
    return method_traits(method_name(wildcards))


def uses_blocks(wildcards):
    return trains_blocks(setup(wildcards), method_name(wildcards))


def target_rows(wildcards):
    """Select the target's rows, if the split drops some of its classes."""
    names = case(wildcards).wildcards
    path = "results/selections/{backbone}/{dataset}/{target}/{rows}.h5"
    return [] if names["rows"] == "all" else path.format(**names)


def given_count(wildcards):
    """Take the number of target classes from `class_count`; None if it is estimated."""
    count = setup(wildcards).class_count
    if count == "given":
        return len(case(wildcards).target_classes)
    return count if isinstance(count, int) else None


def estimated_counts(wildcards):
    if given_count(wildcards):
        return []
    path = "results/counts/{backbone}/{dataset}/{source}/{target}/{split}/{0}.h5"
    return path.format(setup(wildcards).class_count, **wildcards)


def target_clusters(wildcards):
    """Pairs with one target share its clusters, unless the count is estimated."""
    if given_count(wildcards):
        path = "results/clusters/{backbone}/{dataset}/{target}/{rows}-k{n_classes}/{variant}.h5"
    else:
        path = "results/clusters/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}/{variant}.h5"
    return path.format(
        **case(wildcards).wildcards,
        n_classes=given_count(wildcards),
        estimator=setup(wildcards).class_count,
        variant=plan.tag(variant(wildcards), "cluster"),
    )


crow_matching = shared("match", f"results/matching/{CASE}/{{variant}}.h5")


def views_of(side):
    """List the augmented features that the method asks for, if there are images."""

    def files(wildcards):
        views = getattr(traits(wildcards), f"{side}_views")
        folder = (
            f"results/views/{wildcards.backbone}/{wildcards.dataset}/{wildcards[side]}"
        )
        return [f"{folder}/{view}.h5" for view in views if case(wildcards).backbone]

    return files


def tokens_of(side):
    """List the token files, if `finetune.train` is `blocks`."""

    def files(wildcards):
        views = getattr(traits(wildcards), f"{side}_views")
        names = wildcards.backbone, wildcards.dataset, wildcards[side]
        return token_files(*names, views) if uses_blocks(wildcards) else []

    return files


def used_settings(wildcards):
    """Take the keys of the configuration that the method's traits name."""
    return {key: setting(key)(wildcards) for key in traits(wildcards).uses}


def own_options(wildcards):
    return plain(
        plan.options(variant(wildcards), method_name(wildcards), dataset(wildcards))
    )


def given_novel_count(wildcards):
    given = setup(wildcards).class_count == "given"
    return len(case(wildcards).unseen) if given else None


def unseen_names(wildcards):
    return case(wildcards).unseen if traits(wildcards).needs_names else None


# Evaluation


def trials(wildcards):
    """List the method's trials on the data set: one for each split and pair."""
    path = own("scores/{method}/{backbone}/{dataset}/{variant}.csv")
    return find(plan.scored, path.format(**wildcards), wildcards)


def scored_domains(wildcards):
    cases = [trial.case for trial in trials(wildcards)]
    return [*dict.fromkeys(name for c in cases for name in (c.source, c.target))]


def each_domain(path):
    return lambda w: [path.format(**w, domain=domain) for domain in scored_domains(w)]


def trial_counts(wildcards):
    """List each trial's estimates of the class count, if the variant makes any."""
    count, path = setup(wildcards).class_count, f"results/counts/{CASE}/{{0}}.h5"
    if count not in ("estimate", "paper"):
        return []
    return [path.format(count, **trial.case.wildcards) for trial in trials(wildcards)]


def key_columns(wildcards):
    return [
        {
            "dataset": trial.case.dataset.name,
            "backbone": trial.case.backbone_name,
            "method": trial.method,
            "variant": trial.case.variant,
            "protocol": trial.case.split.protocol,
            "split": trial.case.split.name,
            "source": trial.case.source,
            "target": trial.case.target,
            "class_count": trial.case.setup.class_count,
            "dataset_pairs": len(trial.case.dataset.all_pairs),
        }
        for trial in trials(wildcards)
    ]


def caveats(wildcards):
    return method_notes(method_name(wildcards), setup(wildcards), dataset(wildcards))


def run_facts(wildcards):
    return plain(publication.list_runs(plan))


def dataset_facts(wildcards):
    return plain(publication.describe_datasets(plan))


def figure_title(wildcards):
    return publication.figure_title(case(wildcards))


def loss_trials(wildcards):
    return publication.loss_trials(plan, wildcards.dataset) or find({}, None, wildcards)


def image_folders(wildcards):
    """Say where the images of precomputed features are. Others' manifests know."""
    if case(wildcards).backbone:
        return [None, None]
    with plain_errors():
        domains = wildcards.source, wildcards.target
        return plain([*map(dataset(wildcards).image_folder, domains)])


def pictured_predictions(wildcards):
    """Refuse a figure of images when it is planned, if there are none."""
    image_folders(wildcards)
    return f"results/predictions/{{method}}/{CASE}/{{variant}}.h5".format(**wildcards)
