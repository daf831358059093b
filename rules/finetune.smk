rule finetune:
    """Train the prototypes, and for `blocks` the backbone's tail, by equation 5."""
    input:
        unpack(plan.inputs("finetune")),
    output:
        output="results/models/crow/{key}.h5",
    log:
        "logs/finetune/{key}.log",
    group:
        plan.group("finetune")
    conda:
        plan.conda
    threads: plan.threads("finetune")
    resources:
        **plan.resources("finetune", mem_mb=(1000, 2.5), minutes=(5, 0.01)),
    params:
        **plan.params("finetune"),
    shell:
        RUN_JOB


rule predict:
    """Label each target image with CROW's model."""
    input:
        unpack(plan.inputs("predict")),
    output:
        output="results/predictions/crow/{key}.h5",
    log:
        "logs/predict/{key}.log",
    group:
        plan.group("predict")
    conda:
        plan.conda
    threads: plan.threads("predict")
    resources:
        **plan.resources("predict", mem_mb=(500, 2.5), minutes=(5, 0.01)),
    params:
        **plan.params("predict"),
    shell:
        RUN_JOB
