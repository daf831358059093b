# `crow run encode`: fill the cache of `crow discover` with a user's own folders.
#
# This is a workflow of its own, which the Snakefile does not include: it has no data sets.

import sys
import time
from pathlib import Path

from crowlib.encoding import EncodingPlan
from crowlib.experiment import hooks
from crowlib.experiment.datasets import slug
from crowlib.experiment.invocation import is_planner, this_run
from crowlib.experiment.tracking import Run, Tracker, Untracked, inspected, plain
from crowlib.features.embedder import cache_folder
from crowlib.features.recipe import ENCODING_VERSION

STARTED = time.time()

with hooks.plain_errors():
    plan = EncodingPlan(config)
    if is_planner():
        print(
            f"crow: {len(plan.files):,} images for {plan.backbone.name}",
            file=sys.stderr,
        )

RUN = Run(Path(workflow.basedir).parent, ancient)
MANIFEST = "results/encode/manifest.h5"
SHARD = "results/encode/{shard}-of-{n_shards}.json"
WEIGHTS = f"results/weights/{slug(plan.backbone.name)}.txt"


include: "resources.smk"


def all_shards(wildcards):
    n = plan.n_shards
    return [SHARD.format(shard=i + 1, n_shards=n) for i in range(n)]


def shard_minutes(wildcards):
    n_images, device = plan.config.extract.shard_size, backbone_device(wildcards)
    return sizing.encoding_minutes(plan.backbone, n_images, device)


track = Tracker(RUN, "encode", encodes=True)


rule encode:
    """Say what the cache holds, and which command comes next."""
    input:
        track.input(shards=all_shards),
    log:
        "logs/encode/summary.log",
    localrule: True
    conda:
        CONDA
    params:
        job=track.params(command=plan.next_command()),
    shell:
        RUN.script("encode_summary.py")


track = Tracker(RUN, "fetch_weights", encodes=True)


rule fetch_weights:
    """Fetch the weights on the login node, because compute nodes are often offline."""
    input:
        track.input(),
    output:
        **track.output(receipt=WEIGHTS),
    log:
        "logs/encode/fetch_weights.log",
    localrule: True
    conda:
        CONDA
    params:
        job=track.params(backbone=plain(plan.backbone)),
    shell:
        RUN.script("fetch_weights.py")


track = Tracker(RUN, "encode_manifest", encodes=True)


rule encode_manifest:
    """List the images, and fix the scales of deep ones from all of them together."""
    input:
        track.input(),
    output:
        **track.output(manifest=MANIFEST),
    log:
        "logs/encode/manifest.log",
    conda:
        CONDA
    threads: 4
    resources:
        mem_mb=sized(1000, plus=lambda wildcards: 0.002 * len(plan.files)),
        runtime=minutes(20, plus=lambda wildcards: 0.0005 * len(plan.files)),
    params:
        job=track.params(
            state=lambda wildcards: plan.files.digest(),
            scales=plain(plan.scales),
            cache=str(plan.cache),
            version=ENCODING_VERSION,
            config=Untracked(plain(plan.config)),
        ),
    shell:
        RUN.script("encode_manifest.py")


track = Tracker(RUN, "encode_shard", encodes=True)


rule encode_shard:
    """Add a part of the images to the cache, if it lacks them."""
    input:
        track.input(manifest=MANIFEST, weights=[] if plan.backbone.weights else WEIGHTS),
    output:
        **track.output(receipt=SHARD),
    log:
        "logs/encode/{shard}-of-{n_shards}.log",
    conda:
        CONDA
    threads: backbone_threads
    resources:
        **gpu_for(backbone_device),
        mem_mb=sized(2000 + sizing.backbone_mb(plan.backbone), per_input_mb=4),
        runtime=minutes(10, plus=shard_minutes),
    params:
        job=track.params(
            backbone=plain(plan.backbone),
            precision=plan.precision,
            cache=str(plan.cache),
            version=ENCODING_VERSION,
            shard=lambda wildcards: int(wildcards.shard),
            n_shards=lambda wildcards: int(wildcards.n_shards),
            batch_size=Untracked(plan.config.extract.batch_size),
            device=Untracked(backbone_device),
        ),
    shell:
        RUN.script("encode_shard.py")


onstart:
    with hooks.plain_errors():
        hooks.require_writable_folders()
        cache_folder(plan.config.cache)


onerror:
    hooks.show_errors(since=STARTED)
