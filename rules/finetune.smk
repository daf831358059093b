# CROW's step 3, and the labels that it ends with.


rule finetune:
    """Train the prototypes, and for `blocks` the backbone's tail, by equation 5."""
    input:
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
        matching=shared(
            "match",
            "results/matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        ),
    output:
        checkpoint=temp(
            "results/checkpoints/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5"
        ),
    log:
        "logs/finetune/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    group:
        group_of("finetune", blocks_device)
    conda:
        CONDA
    threads: blocks_threads
    resources:
        mem_mb=sized(1000, per_input_mb=2.5, plus=blocks_mb),
        runtime=sized(5, per_input_mb=0.01, plus=blocks_minutes),
        gpu=gpus(blocks_device),
    params:
        seen=seen_classes,
        finetune=setting("finetune"),
        scale=setting("logit_scale"),
        revision=2,
        device=untracked(blocks_device),
    shell:
        python_script("finetune.py")


rule predict:
    """Label each target image, and save the model for `crow predict`."""
    input:
        checkpoint="results/checkpoints/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        source="results/features/{backbone}/{dataset}/{source}.h5",
        source_manifest="results/manifests/{dataset}/{source}.h5",
        target="results/features/{backbone}/{dataset}/{target}.h5",
        target_rows=target_rows,
        target_tokens=tokens_of("target"),
    output:
        predictions="results/predictions/crow/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        model="results/models/crow/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
    log:
        "logs/predict/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    group:
        group_of("predict", blocks_device)
    conda:
        CONDA
    threads: blocks_threads
    resources:
        mem_mb=sized(500, per_input_mb=2.5, plus=blocks_mb),
        runtime=sized(5, per_input_mb=0.01, plus=blocks_minutes),
        gpu=gpus(blocks_device),
    params:
        seen=seen_classes,
        revision=2,
        device=untracked(blocks_device),
    shell:
        python_script("predict.py")
