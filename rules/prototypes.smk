# CROW's step 1: a prototype for each cluster of the target, and for each seen class.


rule count_classes:
    """Estimate how many classes the target holds, if `class_count` does not say."""
    input:
        source="results/features/{backbone}/{dataset}/{source}.h5",
        source_manifest="results/manifests/{dataset}/{source}.h5",
        target="results/features/{backbone}/{dataset}/{target}.h5",
        target_rows=target_rows,
    output:
        counts="results/counts/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.h5",
    log:
        "logs/count_classes/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.log",
    group:
        "count_classes"
    conda:
        CONDA
    threads: clustering_threads
    resources:
        mem_mb=sized(1000, per_input_mb=3),
        runtime=sized(10, per_input_mb=0.1),
    params:
        seen=seen_classes,
        estimator=lambda wildcards: wildcards.estimator,
        seeds=SEEDS,
        revision=2,
    shell:
        python_script("count_classes.py")


rule cluster:
    """Cluster the target, and train a prototype for each cluster."""
    input:
        target="results/features/{backbone}/{dataset}/{target}.h5",
        target_rows=target_rows,
    output:
        clusters="results/clusters/{backbone}/{dataset}/{target}/{rows}-k{n_classes}/{variant}.h5",
    log:
        "logs/cluster/{backbone}/{dataset}/{target}/{rows}-k{n_classes}/{variant}.log",
    group:
        group_of("cluster", clustering_device)
    conda:
        CONDA
    threads: clustering_threads
    resources:
        mem_mb=sized(1000, per_input_mb=3),
        runtime=sized(10, per_input_mb=0.1),
        gpu=gpus(clustering_device),
    params:
        n_classes=lambda wildcards: int(wildcards.get("n_classes", 0)) or None,
        clustering=setting("clustering"),
        scale=setting("logit_scale"),
        seeds=SEEDS,
        revision=2,
        device=untracked(clustering_device),
    shell:
        python_script("cluster.py")


# The same with an estimated count, which also depends on the source.
use rule cluster as cluster_estimated with:
    input:
        target="results/features/{backbone}/{dataset}/{target}.h5",
        target_rows=target_rows,
        counts="results/counts/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}.h5",
    output:
        clusters="results/clusters/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}/{variant}.h5",
    log:
        "logs/cluster/{backbone}/{dataset}/{source}/{target}/{split}/{estimator}/{variant}.log",


rule seen_prototypes:
    """Train a prototype for each seen class on the source."""
    input:
        source="results/features/{backbone}/{dataset}/{source}.h5",
        source_manifest="results/manifests/{dataset}/{source}.h5",
    output:
        prototypes="results/prototypes/{backbone}/{dataset}/{source}/{split}/{variant}.h5",
    log:
        "logs/seen_prototypes/{backbone}/{dataset}/{source}/{split}/{variant}.log",
    group:
        "seen_prototypes"
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=2.5),
        runtime=sized(5, per_input_mb=0.02),
    params:
        seen=seen_classes,
        scale=setting("logit_scale"),
        seeds=SEEDS,
        revision=1,
    shell:
        python_script("seen_prototypes.py")
