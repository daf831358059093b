# CROW's step 3, and the labels that it ends with.


track = Tracker(RUN, "finetune", temporary=True)


rule finetune:
    """Train the prototypes, and for `blocks` the backbone's tail, by equation 5."""
    input:
        track.input(
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
            source_tokens=tokens_of("source"),
            target="results/features/{backbone}/{dataset}/{target}.h5",
            target_rows=target_rows,
            target_tokens=tokens_of("target"),
            prototypes=shared(
                "seen_prototypes",
                "results/prototypes/{backbone}/{dataset}/{source}/{split}/{variant}.h5",
            ),
            clusters=target_clusters,
            matching=crow_matching,
        ),
    output:
        **track.output(
            checkpoint=temp(
                "results/checkpoints/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5"
            ),
        ),
    log:
        "logs/finetune/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    benchmark:
        "logs/finetune/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.tsv"
    group:
        group_of("finetune", blocks_device)
    conda:
        CONDA
    threads: blocks_threads
    resources:
        **gpu_for(blocks_device),
        mem_mb=sized(1000, per_input_mb=2.5, plus=blocks_mb),
        runtime=minutes(5, per_input_mb=0.01, plus=blocks_minutes),
    params:
        job=track.params(
            seen=seen_classes,
            finetune=setting("finetune"),
            scale=setting("logit_scale"),
            seeds=SEEDS,
            device=Untracked(blocks_device),
        ),
    shell:
        RUN.script("finetune.py")


track = Tracker(RUN, "predict")


rule predict:
    """Label each target image, and save the model for `crow predict`."""
    input:
        track.input(
            checkpoint="results/checkpoints/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
            target="results/features/{backbone}/{dataset}/{target}.h5",
            target_rows=target_rows,
            target_tokens=tokens_of("target"),
            clusters=target_clusters,
            matching=crow_matching,
        ),
    output:
        **track.output(
            predictions="results/predictions/crow/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
            model="results/models/crow/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        ),
    log:
        "logs/predict/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    benchmark:
        "logs/predict/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.tsv"
    group:
        group_of("predict", blocks_device)
    conda:
        CONDA
    threads: blocks_threads
    resources:
        **gpu_for(blocks_device),
        mem_mb=sized(500, per_input_mb=2.5, plus=blocks_mb),
        runtime=minutes(5, per_input_mb=0.01, plus=blocks_minutes),
    params:
        job=track.params(
            seen=seen_classes,
            seeds=SEEDS,
            device=Untracked(blocks_device),
        ),
    shell:
        RUN.script("predict.py")
