# Each image passes through the frozen backbone once. Encoded images are kept in
# results/store/, so a rerun encodes only those that are new.


rule extract:
    """Encode a domain's images, or join its shards."""
    input:
        manifest="results/manifests/{dataset}/{domain}.h5",
        weights=hub_weights,
        shards=shards,
    output:
        features="results/features/{backbone}/{dataset}/{domain}.h5",
    log:
        "logs/extract/{backbone}/{dataset}/{domain}.log",
    wildcard_constraints:
        dataset=datasets_given_as("images"),
    conda:
        CONDA
    threads: encoding_threads
    resources:
        mem_mb=sized(2000, plus=encoding_mb),
        runtime=sized(10, plus=encoding_minutes),
        gpu=gpus(encoding_device),
    params:
        backbone=backbone_spec,
        precision=plan.config.extract.precision,
        view=view_name,
        version=ENCODING_VERSION,
        revision=2,
        batch_size=untracked(plan.config.extract.batch_size),
        device=untracked(encoding_device),
    shell:
        python_script("extract.py")


# An augmented view, for the baselines that train on one.
use rule extract as extract_view with:
    input:
        manifest="results/manifests/{dataset}/{domain}.h5",
        weights=hub_weights,
        shards=shards,
        clean="results/features/{backbone}/{dataset}/{domain}.h5",
    output:
        features="results/views/{backbone}/{dataset}/{domain}/{view}.h5",
    log:
        "logs/extract_view/{backbone}/{dataset}/{domain}/{view}.log",


rule extract_shard:
    """Encode part of a large domain, or of a view of it."""
    input:
        manifest="results/manifests/{dataset}/{domain}.h5",
        weights=hub_weights,
        clean=clean_features,
    output:
        features=temp(
            "results/shards/{backbone}/{dataset}/{domain}{optional_view}/{shard}-of-{n_shards}.h5"
        ),
    log:
        "logs/extract_shard/{backbone}/{dataset}/{domain}{optional_view}/{shard}-of-{n_shards}.log",
    wildcard_constraints:
        shard="[0-9]+",
        n_shards="[0-9]+",
    conda:
        CONDA
    threads: encoding_threads
    resources:
        mem_mb=sized(2000, plus=backbone_mb),
        runtime=sized(10, plus=encoding_minutes),
        gpu=gpus(backbone_device),
    params:
        backbone=backbone_spec,
        precision=plan.config.extract.precision,
        view=view_name,
        version=ENCODING_VERSION,
        revision=2,
        shard=lambda wildcards: int(wildcards.shard),
        n_shards=lambda wildcards: int(wildcards.n_shards),
        batch_size=untracked(plan.config.extract.batch_size),
        device=untracked(backbone_device),
    shell:
        python_script("extract_shard.py")


rule cache_tokens:
    """Keep the output of the backbone's frozen blocks, for training its last two."""
    input:
        manifest="results/manifests/{dataset}/{domain}.h5",
        weights=hub_weights,
        clean="results/features/{backbone}/{dataset}/{domain}.h5",
    output:
        tokens="results/tokens/{backbone}/{dataset}/{domain}{optional_view}.h5",
    log:
        "logs/cache_tokens/{backbone}/{dataset}/{domain}{optional_view}.log",
    conda:
        CONDA
    threads: encoding_threads
    resources:
        mem_mb=sized(2000, plus=backbone_mb),
        runtime=sized(10, plus=encoding_minutes),
        gpu=gpus(backbone_device),
    params:
        backbone=backbone_spec,
        precision=plan.config.extract.precision,
        view=view_name,
        version=ENCODING_VERSION,
        revision=2,
        cache=fits_token_budget,
        batch_size=untracked(plan.config.extract.batch_size),
        device=untracked(backbone_device),
    shell:
        python_script("cache_tokens.py")
