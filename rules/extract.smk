from crowlib.experiment.plan.extraction import encoding_threads


rule fetch_weights:
    """Download a backbone here, because compute nodes are often offline."""
    output:
        output="results/weights/{key}.txt",
    log:
        "logs/fetch_weights/{key}.log",
    localrule: True
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("fetch_weights", mem_mb=(1000, 0), minutes=(60, 0)),
    params:
        **plan.params("fetch_weights"),
    shell:
        RUN_JOB


rule extract:
    """Encode a domain's images, or join its shards."""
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
    threads: encoding_threads(workflow.resource_settings.cores)
    resources:
        **plan.resources("extract", mem_mb=(2000, 0), minutes=(10, 0)),
    params:
        **plan.params("extract"),
    shell:
        RUN_JOB


rule extract_view:
    """The same for an augmented view, with the same rows."""
    input:
        unpack(plan.inputs("extract_view")),
    output:
        output="results/views/{key}.h5",
    log:
        "logs/extract_view/{key}.log",
    conda:
        plan.conda
    threads: encoding_threads(workflow.resource_settings.cores)
    resources:
        **plan.resources("extract_view", mem_mb=(2000, 0), minutes=(10, 0)),
    params:
        **plan.params("extract_view"),
    shell:
        RUN_JOB


rule extract_shard:
    """Encode part of a large domain."""
    input:
        unpack(plan.inputs("extract_shard")),
    output:
        output=temp("results/shards/{key}.h5"),
    log:
        "logs/extract_shard/{key}.log",
    conda:
        plan.conda
    threads: encoding_threads(workflow.resource_settings.cores)
    resources:
        **plan.resources("extract_shard", mem_mb=(2000, 0), minutes=(10, 0)),
    params:
        **plan.params("extract_shard"),
    shell:
        RUN_JOB


rule cache_tokens:
    """Keep the frozen prefix's output for block fine-tuning."""
    input:
        unpack(plan.inputs("cache_tokens")),
    output:
        output="results/tokens/{key}.h5",
    log:
        "logs/cache_tokens/{key}.log",
    conda:
        plan.conda
    threads: encoding_threads(workflow.resource_settings.cores)
    resources:
        **plan.resources("cache_tokens", mem_mb=(2000, 0), minutes=(10, 0)),
    params:
        **plan.params("cache_tokens"),
    shell:
        RUN_JOB
