# CROW's step 2. A cluster that matches no seen class is a novel class.


track = Tracker(RUN, "match")


rule match:
    """Decide which target clusters belong to seen classes."""
    input:
        track.input(
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
            clusters=target_clusters,  # From `cluster` or `cluster_estimated`.
        ),
    output:
        **track.output(
            matching="results/matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        ),
    log:
        "logs/match/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    group:
        group_of("match", matching_device)
    conda:
        CONDA
    resources:
        **gpu_for(matching_device),
        mem_mb=sized(500, per_input_mb=2.5),
        runtime=minutes(5, per_input_mb=0.005),
    params:
        job=track.params(
            seen=seen_classes,
            threshold=setting("matching.threshold"),
            temperature=setting("matching.temperature"),
            seeds=SEEDS,
            device=Untracked(matching_device),
        ),
    shell:
        RUN.script("match.py")
