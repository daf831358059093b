# Downloads run on the login node, because compute nodes are often offline.


rule download:
    """Fetch and unpack a benchmark's domain."""
    output:
        receipt="results/downloads/{folder}/{domain}.txt",
    log:
        "logs/download/{folder}/{domain}.log",
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=sized(500),
        runtime=sized(240),
    params:
        serial=lambda wildcards: download(wildcards).serial,
        archive=untracked(lambda wildcards: download(wildcards).archive),
        root=untracked(lambda wildcards: download(wildcards).root),
        domain=untracked(lambda wildcards: wildcards.domain),
    shell:
        python_script("download.py")


rule fetch_weights:
    """Fetch a backbone's weights into the model hub's cache."""
    output:
        receipt="results/weights/{model}.txt",
    log:
        "logs/fetch_weights/{model}.log",
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=sized(1000),
        runtime=sized(60),
    params:
        backbone=hub_backbone,
    shell:
        python_script("fetch_weights.py")
