rule list_predictions:
    """Write predictions as a table of paths and class names."""
    input:
        unpack(plan.inputs("list_predictions")),
    output:
        output="results/predictions/{key}.csv",
    log:
        "logs/list_predictions/{key}.log",
    group:
        plan.group("list_predictions")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("list_predictions", mem_mb=(500, 1), minutes=(5, 0.005)),
    params:
        **plan.params("list_predictions"),
    shell:
        RUN_JOB


rule evaluate:
    """Score a method on a data set. Only here do target labels meet predictions."""
    input:
        unpack(plan.inputs("evaluate")),
    output:
        output="results/scores/{key}.csv",
    log:
        "logs/evaluate/{key}.log",
    group:
        plan.group("evaluate")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("evaluate", mem_mb=(1000, 0.2), minutes=(5, 0.005)),
    params:
        **plan.params("evaluate"),
    shell:
        RUN_JOB


rule tables:
    """Gather the scores, and average them over pairs and seeds."""
    input:
        unpack(plan.inputs("tables")),
    output:
        pairs="results/pairs.csv",
        tables="results/tables.csv",
    log:
        "logs/tables.log",
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("tables", mem_mb=(500, 20), minutes=(5, 0.1)),
    params:
        **plan.params("tables"),
    shell:
        RUN_JOB
