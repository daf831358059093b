# Labels go into a domain's manifest and no further. The target's are read only to select
# its rows and to score it.


track = Tracker(RUN, "render_emoji", encodes=True)


rule render_emoji:
    """Draw the demonstration set."""
    input:
        track.input(),
    output:
        **track.output(
            receipt=EMOJI_RECEIPT,
        ),
    log:
        "logs/render_emoji/emoji.log",
    conda:
        CONDA
    resources:
        mem_mb=sized(500),
        runtime=minutes(10),
    params:
        job=track.params(),
    shell:
        RUN.script("render_emoji.py")


track = Tracker(RUN, "manifest", encodes=True)


rule manifest:
    """List a domain's images and labels."""
    input:
        track.input(
            fetched=lambda wildcards: survey(wildcards).awaits or [],
        ),
    output:
        **track.output(
            manifest="results/manifests/{dataset}/{domain}.h5",
        ),
    log:
        "logs/manifest/{dataset}/{domain}.log",
    group:
        group_of("manifest")
    conda:
        CONDA
    resources:
        mem_mb=sized(1000),
        runtime=minutes(20),
    params:
        job=track.params(
            npz=npz_file,
            root=image_root,
            domain=lambda wildcards: wildcards.domain,
            # A digest of every image's path, size, times and label, then any scales of deep
            # images. Snakemake itself notices only changes directly inside a folder.
            state=lambda wildcards: dataset(wildcards).state(wildcards.domain),
            order=Untracked(lambda wildcards: dataset(wildcards).declared_order),
            domains=Untracked(lambda wildcards: dataset(wildcards).domains),
            level=Untracked(lambda wildcards: dataset(wildcards).entry.class_level),
        ),
    shell:
        RUN.script("manifest.py")


track = Tracker(RUN, "import_features", encodes=True)


rule import_features:
    """Check and normalise precomputed features."""
    input:
        track.input(
            manifest="results/manifests/{dataset}/{domain}.h5",
        ),
    output:
        **track.output(
            features="results/features/{backbone}/{dataset}/{domain}.h5",
        ),
    log:
        "logs/import_features/{backbone}/{dataset}/{domain}.log",
    wildcard_constraints:
        dataset=datasets_given_as("features"),
    group:
        group_of("import_features")
    conda:
        CONDA
    resources:
        mem_mb=sized(500, plus=lambda wildcards: 8 * npz_mb(wildcards)),
        runtime=minutes(5, plus=lambda wildcards: 0.01 * npz_mb(wildcards)),
    params:
        job=track.params(
            npz=npz_file,
            stamp=lambda wildcards: stamp_files(Path(), [npz_file(wildcards)]).stamps,
            version=ENCODING_VERSION,
        ),
    shell:
        RUN.script("import_features.py")


track = Tracker(RUN, "select_rows")


rule select_rows:
    """Drop the classes that a split keeps out of the target."""
    input:
        track.input(
            features="results/features/{backbone}/{dataset}/{target}.h5",
            manifest="results/manifests/{dataset}/{target}.h5",
        ),
    output:
        **track.output(
            rows="results/selections/{backbone}/{dataset}/{target}/{rows}.h5",
        ),
    log:
        "logs/select_rows/{backbone}/{dataset}/{target}/{rows}.log",
    group:
        group_of("select_rows")
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=1),
        runtime=minutes(5, per_input_mb=0.002),
    params:
        job=track.params(
            classes=lambda wildcards: sorted(case(wildcards).target_classes),
        ),
    shell:
        RUN.script("select_rows.py")
