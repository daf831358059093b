# CROW's step 1: a prototype for each cluster of the target, and for each seen class.


track = Tracker(RUN, "count_classes")


rule count_classes:
    """Estimate how many classes the target holds, if `class_count` does not say."""
    input:
        track.input(
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
            target="results/features/{backbone}/{dataset}/{target}.h5",
            target_rows=target_rows,
        ),
    output:
        **track.output(
            counts="results/counts/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.h5",
        ),
    log:
        "logs/count_classes/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.log",
    benchmark:
        "logs/count_classes/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.tsv"
    group:
        group_of("count_classes")
    conda:
        CONDA
    threads: clustering_threads
    resources:
        mem_mb=sized(1000, per_input_mb=3),
        runtime=minutes(10, per_input_mb=0.1),
    params:
        job=track.params(
            seen=seen_classes,
            estimator=lambda wildcards: wildcards.estimator,
            seeds=SEEDS,
        ),
    shell:
        RUN.script("count_classes.py")


track = Tracker(RUN, "cluster")


rule cluster:
    """Cluster the target, and train a prototype for each cluster."""
    input:
        track.input(
            target="results/features/{backbone}/{dataset}/{target}.h5",
            target_rows=target_rows,
        ),
    output:
        **track.output(
            clusters="results/clusters/{backbone}/{dataset}/{target}/{rows}-k{n_classes}/{variant}.h5",
        ),
    log:
        "logs/cluster/{backbone}/{dataset}/{target}/{rows}-k{n_classes}/{variant}.log",
    benchmark:
        "logs/cluster/{backbone}/{dataset}/{target}/{rows}-k{n_classes}/{variant}.tsv"
    group:
        group_of("cluster", clustering_device)
    conda:
        CONDA
    threads: clustering_threads
    resources:
        **gpu_for(clustering_device),
        mem_mb=sized(1000, per_input_mb=3),
        runtime=minutes(10, per_input_mb=0.1),
    params:
        job=track.params(
            n_classes=lambda wildcards: int(wildcards.get("n_classes", 0)) or None,
            clustering=setting("clustering"),
            scale=setting("logit_scale"),
            seeds=SEEDS,
            device=Untracked(clustering_device),
        ),
    shell:
        RUN.script("cluster.py")


track = track.like("cluster_estimated")


# The same with an estimated count, which also depends on the source.
use rule cluster as cluster_estimated with:
    input:
        track.input(
            counts="results/counts/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.h5",
        ),
    output:
        **track.output(
            clusters="results/clusters/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}/{variant}.h5",
        ),
    log:
        "logs/cluster/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}/{variant}.log",
    benchmark:
        "logs/cluster/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}/{variant}.tsv"
    params:
        job=track.params(),


track = Tracker(RUN, "seen_prototypes")


rule seen_prototypes:
    """Train a prototype for each seen class on the source."""
    input:
        track.input(
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
        ),
    output:
        **track.output(
            prototypes="results/prototypes/{backbone}/{dataset}/{source}/{split}/{variant}.h5",
        ),
    log:
        "logs/seen_prototypes/{backbone}/{dataset}/{source}/{split}/{variant}.log",
    group:
        group_of("seen_prototypes")
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=2.5),
        runtime=minutes(5, per_input_mb=0.02),
    params:
        job=track.params(
            seen=seen_classes,
            scale=setting("logit_scale"),
            seeds=SEEDS,
        ),
    shell:
        RUN.script("seen_prototypes.py")
