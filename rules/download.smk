# Downloads run on the login node, because compute nodes are often offline.


track = Tracker(RUN, "download", encodes=True)


rule download:
    """Fetch and unpack a benchmark's domain."""
    input:
        track.input(),
    output:
        **track.output(
            receipt="results/downloads/{folder}/{domain}.txt",
        ),
    log:
        "logs/download/{folder}/{domain}.log",
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=sized(500),
        runtime=minutes(240),
    params:
        job=track.params(
            serial=lambda wildcards: download(wildcards).serial,
            archive=Untracked(lambda wildcards: download(wildcards).archive),
            root=Untracked(lambda wildcards: download(wildcards).root),
            domain=Untracked(lambda wildcards: wildcards.domain),
        ),
    shell:
        RUN.script("download.py")


track = Tracker(RUN, "fetch_weights", encodes=True)


rule fetch_weights:
    """Fetch a backbone's weights into the model hub's cache."""
    input:
        track.input(),
    output:
        **track.output(
            receipt="results/weights/{model}.txt",
        ),
    log:
        "logs/fetch_weights/{model}.log",
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=sized(1000),
        runtime=minutes(60),
    params:
        job=track.params(
            backbone=hub_backbone,
        ),
    shell:
        RUN.script("fetch_weights.py")
