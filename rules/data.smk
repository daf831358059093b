rule render_emoji:
    """Draw the demonstration set."""
    output:
        output=directory("results/images/{key}"),
    log:
        "logs/render_emoji/{key}.log",
    wildcard_constraints:
        key="emoji",
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("render_emoji", mem_mb=(500, 0), minutes=(10, 0)),
    params:
        **plan.params("render_emoji"),
    shell:
        RUN_JOB


rule manifest:
    """List a domain's images and labels."""
    input:
        unpack(plan.inputs("manifest")),
    output:
        output="results/manifests/{key}.h5",
    log:
        "logs/manifest/{key}.log",
    group:
        plan.group("manifest")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("manifest", mem_mb=(1000, 0), minutes=(20, 0)),
    params:
        **plan.params("manifest"),
    shell:
        RUN_JOB


rule import_features:
    """Check and normalise precomputed features."""
    input:
        unpack(plan.inputs("import_features")),
    output:
        output="results/features/{key}.h5",
    log:
        "logs/import_features/{key}.log",
    wildcard_constraints:
        key=plan.keys("import_features"),
    group:
        plan.group("import_features")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("import_features", mem_mb=(500, 8), minutes=(5, 0.01)),
    params:
        **plan.params("import_features"),
    shell:
        RUN_JOB


rule select_rows:
    """Drop the classes that a split keeps out of the target."""
    input:
        unpack(plan.inputs("select_rows")),
    output:
        output="results/selections/{key}.h5",
    log:
        "logs/select_rows/{key}.log",
    group:
        plan.group("select_rows")
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("select_rows", mem_mb=(500, 1), minutes=(5, 0.002)),
    params:
        **plan.params("select_rows"),
    shell:
        RUN_JOB
