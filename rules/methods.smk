rule run_method:
    """Run a method other than CROW, from features to predictions."""
    input:
        unpack(plan.inputs("run_method")),
    output:
        output="results/predictions/{key}.h5",
        model="results/models/{key}.h5",
    log:
        "logs/run_method/{key}.log",
    wildcard_constraints:
        key="(?!crow/).+",
    group:
        plan.group("run_method")
    conda:
        plan.conda
    threads: plan.threads("run_method")
    resources:
        **plan.resources("run_method", mem_mb=(1500, 4), minutes=(20, 0.2)),
    params:
        **plan.params("run_method"),
    shell:
        RUN_JOB
