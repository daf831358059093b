# The paper's tables and figures, which also go into `snakemake --report`.


rule paper_tables:
    """Lay the scores out as the paper does, and beside its own."""
    input:
        pairs=own("pairs.csv"),
    output:
        tables=report(
            directory(own("tables")),
            patterns=["{name}.{format,csv|md|tex|html}"],
            caption="captions/tables.rst",
            category="Tables",
            labels={"table": "{name}", "format": "{format}"},
        ),
    log:
        own_log("paper_tables.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=sized(10),
    params:
        runs=run_facts,
        datasets=dataset_facts,
        revision=2,
    shell:
        python_script("paper_tables.py")


rule plot_thresholds:
    """Plot H-score against each method's threshold."""
    input:
        pairs=own("pairs.csv"),
    output:
        figure=report(
            own("figures/thresholds.png"),
            caption="captions/thresholds.rst",
            category="Figures",
            labels={"figure": "thresholds", "run": "all"},
        ),
    log:
        own_log("plot_thresholds.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=sized(10),
    params:
        runs=run_facts,
        datasets=dataset_facts,
    shell:
        python_script("plot_thresholds.py")


rule plot_losses:
    """Plot the loss curves of the methods that train."""
    input:
        predictions=lambda wildcards: [t.predictions for t in loss_trials(wildcards)],
    output:
        figure=report(
            own("figures/losses/{dataset}.png"),
            caption="captions/losses.rst",
            category="Figures",
            labels={"figure": "losses", "run": "{dataset}"},
        ),
    log:
        own_log("plot_losses/{dataset}.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=2),
        runtime=sized(10),
    params:
        runs=lambda wildcards: [
            [t.method, t.case.variant] for t in loss_trials(wildcards)
        ],
        title=lambda wildcards: publication.figure_title(loss_trials(wildcards)[0].case),
    shell:
        python_script("plot_losses.py")


rule plot_matching:
    """Draw the three matrices of CROW's matching."""
    input:
        matching="results/matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
    output:
        figure=report(
            own(
                "figures/matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.png"
            ),
            caption="captions/matching.rst",
            category="Figures",
            labels={
                "figure": "matching",
                "run": "{backbone}/{dataset}/{source}/{target}/{split}/{variant}",
            },
        ),
    log:
        own_log(
            "plot_matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log"
        ),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=2),
        runtime=sized(10),
    params:
        title=figure_title,
    shell:
        python_script("plot_matching.py")


rule plot_images:
    """Show the most confident images, and the most confident mistakes."""
    input:
        predictions="results/predictions/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        source="results/features/{backbone}/{dataset}/{source}.h5",
        source_manifest="results/manifests/{dataset}/{source}.h5",
        target="results/features/{backbone}/{dataset}/{target}.h5",
        target_manifest="results/manifests/{dataset}/{target}.h5",
    output:
        gallery=report(
            own(
                "figures/gallery/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.jpg"
            ),
            caption="captions/gallery.rst",
            category="Figures",
            labels={
                "figure": "gallery",
                "run": "{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}",
            },
        ),
        failures=report(
            own(
                "figures/failures/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.jpg"
            ),
            caption="captions/failures.rst",
            category="Figures",
            labels={
                "figure": "failures",
                "run": "{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}",
            },
        ),
    log:
        own_log(
            "plot_images/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log"
        ),
    conda:
        CONDA
    resources:
        mem_mb=sized(1500),
        runtime=sized(10),
    params:
        method=method_name,
        title=figure_title,
        protocol=lambda wildcards: case(wildcards).split.protocol,
    shell:
        python_script("plot_images.py")
