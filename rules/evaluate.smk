# From predictions to scores.


rule list_predictions:
    """Write predictions as a table of paths and class names."""
    input:
        predictions="results/predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        target="results/features/{backbone}/{dataset}/{target}.h5",
    output:
        table="results/predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.csv",
    log:
        "logs/list_predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    group:
        "list_predictions"
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=1),
        runtime=sized(5, per_input_mb=0.005),
    shell:
        python_script("list_predictions.py")


rule evaluate:
    """Score a method on a data set. Only here do target labels meet predictions."""
    input:
        predictions=lambda wildcards: [trial.predictions for trial in trials(wildcards)],
        features=each_target("results/features/{backbone}/{dataset}/{target}.h5"),
        manifests=each_target("results/manifests/{dataset}/{target}.h5"),
        counts=trial_counts,
    output:
        scores=own("scores/{method}/{backbone}/{dataset}/{variant}.csv"),
    log:
        own_log("evaluate/{method}/{backbone}/{dataset}/{variant}.log"),
    group:
        "evaluate"
    conda:
        CONDA
    resources:
        mem_mb=sized(1000, per_input_mb=0.2),
        runtime=sized(5, per_input_mb=0.005),
    params:
        cases=key_columns,
        targets=targets,
        names_classes=lambda wildcards: traits(wildcards).names_classes,
        notes=caveats,
        revision=2,
    shell:
        python_script("evaluate.py")


rule tables:
    """Gather the scores, and average them over pairs and seeds."""
    input:
        scores=list(plan.scored),
    output:
        **({"config": update(own("config.yaml"))} if plan.config.experiment else {}),
        # With `update`, a failure here leaves the earlier tables in place.
        pairs=update(own("pairs.csv")),
        tables=update(own("tables.csv")),
    log:
        own_log("tables.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=sized(5, per_input_mb=0.1),
    params:
        n_pairs=pair_counts,
        config=plan.config.experiment and plain(publication.resolved_config(plan)),
        revision=2,
    shell:
        python_script("tables.py")
