rule seen_prototypes:
    """Train a prototype for each seen class on the source."""
    input:
        unpack(plan.inputs("seen_prototypes")),
    output:
        output="results/prototypes/{key}.h5",
    log:
        "logs/seen_prototypes/{key}.log",
    group:
        plan.group("seen_prototypes")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("seen_prototypes", mem_mb=(500, 2.5), minutes=(5, 0.02)),
    params:
        **plan.params("seen_prototypes"),
    shell:
        RUN_JOB


rule match:
    """Decide which target clusters belong to seen classes."""
    input:
        unpack(plan.inputs("match")),
    output:
        output="results/matching/{key}.h5",
    log:
        "logs/match/{key}.log",
    group:
        plan.group("match")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("match", mem_mb=(500, 2.5), minutes=(5, 0.005)),
    params:
        **plan.params("match"),
    shell:
        RUN_JOB
