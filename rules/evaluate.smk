# From predictions to scores.


track = Tracker(RUN, "list_predictions")


rule list_predictions:
    """Write predictions as a table of paths and class names."""
    input:
        track.input(
            predictions="results/predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
            target="results/features/{backbone}/{dataset}/{target}.h5",
        ),
    output:
        **track.output(
            table="results/predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.csv",
        ),
    log:
        "logs/list_predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log",
    group:
        group_of("list_predictions")
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=1),
        runtime=minutes(5, per_input_mb=0.005),
    params:
        job=track.params(),
    shell:
        RUN.script("list_predictions.py")


track = Tracker(RUN, "evaluate")


rule evaluate:
    """Score a method on a data set. Only here do target labels meet predictions."""
    input:
        track.input(
            predictions=lambda wildcards: [
                trial.predictions for trial in trials(wildcards)
            ],
            features=each_domain("results/features/{backbone}/{dataset}/{domain}.h5"),
            manifests=each_domain("results/manifests/{dataset}/{domain}.h5"),
            counts=trial_counts,
        ),
    output:
        **track.output(
            scores=own("scores/{method}/{backbone}/{dataset}/{variant}.csv"),
        ),
    log:
        own_log("evaluate/{method}/{backbone}/{dataset}/{variant}.log"),
    group:
        group_of("evaluate")
    conda:
        CONDA
    resources:
        mem_mb=sized(1000, per_input_mb=0.2),
        runtime=minutes(5, per_input_mb=0.005),
    params:
        job=track.params(
            cases=key_columns,
            domains=scored_domains,
            names_classes=lambda wildcards: traits(wildcards).names_classes,
            notes=caveats,
        ),
    shell:
        RUN.script("evaluate.py")


track = Tracker(RUN, "tables")


rule tables:
    """Gather the scores, and average them over pairs and seeds."""
    input:
        track.input(
            scores=list(plan.scored),
        ),
    output:
        **track.output(
            **(
                {"config": update(own("config.yaml"))}
                if plan.config.experiment
                else {}
            ),
            # With `update`, a failure here leaves the earlier tables in place.
            pairs=update(own("pairs.csv")),
            tables=update(own("tables.csv")),
        ),
    log:
        own_log("tables.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=minutes(5, per_input_mb=0.1),
    params:
        job=track.params(
            config=plan.config.experiment and plain(publication.resolved_config(plan)),
        ),
    shell:
        RUN.script("tables.py")


track = Tracker(RUN, "prune")


rule prune:
    """Delete the kept results that no table names and no current file is."""
    log:
        "logs/prune.log",
    localrule: True
    conda:
        CONDA
    params:
        job=track.params(),
    shell:
        RUN.script("prune.py")
