# Labels go into a domain's manifest and no further. The target's are read only to select
# its rows and to score it.


rule render_emoji:
    """Draw the demonstration set."""
    output:
        images=directory("results/images/emoji"),
    log:
        "logs/render_emoji/emoji.log",
    conda:
        CONDA
    resources:
        mem_mb=sized(500),
        runtime=sized(10),
    shell:
        python_script("render_emoji.py")


rule manifest:
    """List a domain's images and labels."""
    input:
        fetched=lambda wildcards: survey(wildcards).awaits or [],
    output:
        manifest="results/manifests/{dataset}/{domain}.h5",
    log:
        "logs/manifest/{dataset}/{domain}.log",
    group:
        "manifest"
    conda:
        CONDA
    resources:
        mem_mb=sized(1000),
        runtime=sized(20),
    params:
        npz=npz_file,
        root=image_root,
        domain=lambda wildcards: wildcards.domain,
        # A digest of every image's path, size, times and label, then any scales of deep
        # images. Snakemake itself notices only changes directly inside a folder.
        state=lambda wildcards: dataset(wildcards).state(wildcards.domain),
        order=untracked(lambda wildcards: dataset(wildcards).declared_order),
        domains=untracked(lambda wildcards: dataset(wildcards).domains),
        level=untracked(lambda wildcards: dataset(wildcards).entry.class_level),
    shell:
        python_script("manifest.py")


rule import_features:
    """Check and normalise precomputed features."""
    input:
        manifest="results/manifests/{dataset}/{domain}.h5",
        npz=npz_file,
    output:
        features="results/features/{backbone}/{dataset}/{domain}.h5",
    log:
        "logs/import_features/{backbone}/{dataset}/{domain}.log",
    wildcard_constraints:
        dataset=datasets_given_as("features"),
    group:
        "import_features"
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=8),
        runtime=sized(5, per_input_mb=0.01),
    shell:
        python_script("import_features.py")


rule select_rows:
    """Drop the classes that a split keeps out of the target."""
    input:
        features="results/features/{backbone}/{dataset}/{target}.h5",
        manifest="results/manifests/{dataset}/{target}.h5",
    output:
        rows="results/selections/{backbone}/{dataset}/{target}/{rows}.h5",
    log:
        "logs/select_rows/{backbone}/{dataset}/{target}/{rows}.log",
    group:
        "select_rows"
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=1),
        runtime=sized(5, per_input_mb=0.002),
    params:
        classes=lambda wildcards: sorted(case(wildcards).target_classes),
    shell:
        python_script("select_rows.py")
