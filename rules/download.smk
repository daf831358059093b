rule download:
    """Fetch and unpack a benchmark's domain. Compute nodes often have no network."""
    output:
        output="results/downloads/{key}.txt",
    log:
        "logs/download/{key}.log",
    localrule: True
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("download", mem_mb=(500, 0), minutes=(240, 0)),
    params:
        **plan.params("download"),
    shell:
        RUN_JOB


rule downloads:
    """Stop once the benchmarks' images are on the disk."""
    input:
        plan.target("downloads"),
