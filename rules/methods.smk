# crow-plus, the baselines and your own methods: one job from features to predictions.


track = Tracker(RUN, "run_method")


rule run_method:
    """Fit a method other than CROW, and label each target image."""
    input:
        track.input(
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
            source_views=views_of("source"),
            source_tokens=tokens_of("source"),
            target="results/features/{backbone}/{dataset}/{target}.h5",
            target_rows=target_rows,
            target_views=views_of("target"),
            target_tokens=tokens_of("target"),
            counts=estimated_counts,
        ),
    output:
        **track.output(
            predictions="results/predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
            model="results/models/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        ),
    log:
        "logs/run_method/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    benchmark:
        "logs/run_method/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.tsv"
    wildcard_constraints:
        method="(?!crow/)[^/]+",
    group:
        group_of("run_method", method_device)
    conda:
        CONDA
    threads: method_threads
    resources:
        **gpu_for(method_device),
        mem_mb=sized(1500, per_input_mb=4, plus=blocks_mb),
        runtime=minutes(20, per_input_mb=0.2, plus=blocks_minutes),
    params:
        job=track.params(
            method=method_name,
            names_classes=lambda wildcards: traits(wildcards).names_classes,
            options=own_options,
            settings=used_settings,
            seen=seen_classes,
            unseen_names=unseen_names,
            n_classes=given_count,
            n_novel=given_novel_count,
            seeds=SEEDS,
            device=Untracked(method_device),
        ),
    shell:
        RUN.script("run_method.py")
