rule count_classes:
    """Estimate how many classes the target holds."""
    input:
        unpack(plan.inputs("count_classes")),
    output:
        output="results/counts/{key}.h5",
    log:
        "logs/count_classes/{key}.log",
    group:
        plan.group("count_classes")
    conda:
        plan.conda
    threads: plan.threads("count_classes")
    resources:
        **plan.resources("count_classes", mem_mb=(1000, 3), minutes=(10, 0.1)),
    params:
        **plan.params("count_classes"),
    shell:
        RUN_JOB


rule cluster:
    """Cluster the target, and train a prototype for each cluster."""
    input:
        unpack(plan.inputs("cluster")),
    output:
        output="results/clusters/{key}.h5",
    log:
        "logs/cluster/{key}.log",
    group:
        plan.group("cluster")
    conda:
        plan.conda
    threads: plan.threads("cluster")
    resources:
        **plan.resources("cluster", mem_mb=(1000, 3), minutes=(10, 0.1)),
    params:
        **plan.params("cluster"),
    shell:
        RUN_JOB
