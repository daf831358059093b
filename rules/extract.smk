rule extract:
    """Encode a domain's images."""
    input:
        unpack(plan.inputs("extract")),
    output:
        output="results/features/{key}.h5",
    log:
        "logs/extract/{key}.log",
    wildcard_constraints:
        key=plan.keys("extract"),
    conda:
        plan.conda
    threads: workflow.cores
    resources:
        **plan.resources("extract", mem_mb=(3000, 0), minutes=(30, 10)),
    params:
        **plan.params("extract"),
    shell:
        RUN_JOB
