# Each image passes through the frozen backbone once. Encoded images are kept in
# results/store/, so a rerun encodes only those that are new.


track = Tracker(RUN, "extract", encodes=True)


rule extract:
    """Encode a domain's images, or join its shards."""
    input:
        track.input(
            manifest="results/manifests/{dataset}/{domain}.h5",
            weights=hub_weights,
            shards=shards,
        ),
    output:
        **track.output(
            features="results/features/{backbone}/{dataset}/{domain}.h5",
        ),
    log:
        "logs/extract/{backbone}/{dataset}/{domain}.log",
    benchmark:
        "logs/extract/{backbone}/{dataset}/{domain}.tsv"
    wildcard_constraints:
        dataset=datasets_given_as("images"),
    conda:
        CONDA
    threads: encoding_threads
    resources:
        **gpu_for(encoding_device),
        mem_mb=sized(2000, plus=encoding_mb),
        runtime=minutes(10, plus=encoding_minutes),
    params:
        job=track.params(
            backbone=backbone_spec,
            precision=plan.config.extract.precision,
            view=view_name,
            version=ENCODING_VERSION,
            batch_size=Untracked(plan.config.extract.batch_size),
            device=Untracked(encoding_device),
        ),
    shell:
        RUN.script("extract.py")


track = track.like("extract_view")


# An augmented view, for the baselines that train on one.
use rule extract as extract_view with:
    input:
        track.input(
            clean="results/features/{backbone}/{dataset}/{domain}.h5",
        ),
    output:
        **track.output(
            features="results/views/{backbone}/{dataset}/{domain}/{view}.h5",
        ),
    log:
        "logs/extract_view/{backbone}/{dataset}/{domain}/{view}.log",
    benchmark:
        "logs/extract_view/{backbone}/{dataset}/{domain}/{view}.tsv"
    params:
        job=track.params(),


track = Tracker(RUN, "extract_shard", encodes=True, temporary=True)


rule extract_shard:
    """Encode part of a large domain, or of a view of it."""
    input:
        track.input(
            manifest="results/manifests/{dataset}/{domain}.h5",
            weights=hub_weights,
            clean=clean_features,
        ),
    output:
        **track.output(
            features=temp(
                "results/shards/{backbone}/{dataset}/{domain}{optional_view}/{shard}-of-{n_shards}.h5"
            ),
        ),
    log:
        "logs/extract_shard/{backbone}/{dataset}/{domain}{optional_view}/{shard}-of-{n_shards}.log",
    benchmark:
        "logs/extract_shard/{backbone}/{dataset}/{domain}{optional_view}/{shard}-of-{n_shards}.tsv"
    wildcard_constraints:
        shard="[0-9]+",
        n_shards="[0-9]+",
    conda:
        CONDA
    threads: encoding_threads
    resources:
        **gpu_for(backbone_device),
        mem_mb=sized(2000, plus=backbone_mb),
        runtime=minutes(10, plus=encoding_minutes),
    params:
        job=track.params(
            backbone=backbone_spec,
            precision=plan.config.extract.precision,
            view=view_name,
            version=ENCODING_VERSION,
            shard=lambda wildcards: int(wildcards.shard),
            n_shards=lambda wildcards: int(wildcards.n_shards),
            batch_size=Untracked(plan.config.extract.batch_size),
            device=Untracked(backbone_device),
        ),
    shell:
        RUN.script("extract_shard.py")


track = Tracker(RUN, "cache_tokens", encodes=True)


rule cache_tokens:
    """Keep the output of the backbone's frozen blocks, for training its last two."""
    input:
        track.input(
            manifest="results/manifests/{dataset}/{domain}.h5",
            weights=hub_weights,
            clean="results/features/{backbone}/{dataset}/{domain}.h5",
        ),
    output:
        **track.output(
            tokens="results/tokens/{backbone}/{dataset}/{domain}{optional_view}.h5",
        ),
    log:
        "logs/cache_tokens/{backbone}/{dataset}/{domain}{optional_view}.log",
    benchmark:
        "logs/cache_tokens/{backbone}/{dataset}/{domain}{optional_view}.tsv"
    conda:
        CONDA
    threads: encoding_threads
    resources:
        **gpu_for(caching_device),
        mem_mb=sized(2000, plus=backbone_mb),
        runtime=minutes(10, plus=encoding_minutes),
    params:
        job=track.params(
            backbone=backbone_spec,
            precision=plan.config.extract.precision,
            view=view_name,
            version=ENCODING_VERSION,
            cache=fits_token_budget,
            batch_size=Untracked(plan.config.extract.batch_size),
            device=Untracked(caching_device),
        ),
    shell:
        RUN.script("cache_tokens.py")
