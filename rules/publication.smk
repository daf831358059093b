# The paper's tables and figures, which also go into `snakemake --report`.


track = Tracker(RUN, "paper_tables")


rule paper_tables:
    """Lay the scores out as the paper does, and copy the tables to `tables/`."""
    input:
        track.input(
            pairs=own("pairs.csv"),
        ),
    output:
        **track.output(
            tables=report(
                directory(own(".tables")),
                patterns=["{name}.{format,csv|md|tex|html}"],
                caption="captions/tables.rst",
                category="Tables",
                labels={"table": "{name}", "format": "{format}"},
            ),
        ),
    log:
        own_log("paper_tables.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=minutes(10),
    params:
        job=track.params(
            runs=run_facts,
            datasets=dataset_facts,
            names=DISPLAY_NAMES,
            folder=lambda wildcards: own("tables"),
        ),
    shell:
        RUN.script("paper_tables.py")


track = Tracker(RUN, "plot_thresholds")


rule plot_thresholds:
    """Plot H-score against each method's threshold."""
    input:
        track.input(
            pairs=own("pairs.csv"),
        ),
    output:
        **track.output(
            figure=report(
                own("figures/thresholds.png"),
                caption="captions/thresholds.rst",
                category="Figures",
                labels={"figure": "thresholds", "run": "all"},
            ),
            pdf=own("figures/thresholds.pdf"),
        ),
    log:
        own_log("plot_thresholds.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=minutes(10),
    params:
        job=track.params(
            runs=run_facts,
            datasets=dataset_facts,
            names=DISPLAY_NAMES,
        ),
    shell:
        RUN.script("plot_thresholds.py")


track = Tracker(RUN, "plot_sweep")


rule plot_sweep:
    """Plot H-score against a swept setting."""
    input:
        track.input(
            pairs=own("pairs.csv"),
        ),
    output:
        **track.output(
            figure=report(
                own("figures/sweeps/{key}.png"),
                caption="captions/sweep.rst",
                category="Figures",
                labels={"figure": "sweep", "run": "{key}"},
            ),
            pdf=own("figures/sweeps/{key}.pdf"),
        ),
    log:
        own_log("plot_sweep/{key}.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=20),
        runtime=minutes(10),
    params:
        job=track.params(
            sweep=lambda wildcards: find(
                publication.sweeps(plan), wildcards.key, wildcards
            ),
            names=DISPLAY_NAMES,
        ),
    shell:
        RUN.script("plot_sweep.py")


track = Tracker(RUN, "plot_losses")


rule plot_losses:
    """Plot the loss curves of the methods that train."""
    input:
        track.input(
            predictions=lambda wildcards: [
                t.predictions for t in loss_trials(wildcards)
            ],
        ),
    output:
        **track.output(
            figure=report(
                own("figures/losses/{dataset}.png"),
                caption="captions/losses.rst",
                category="Figures",
                labels={"figure": "losses", "run": "{dataset}"},
            ),
        ),
    log:
        own_log("plot_losses/{dataset}.log"),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=2),
        runtime=minutes(10),
    params:
        job=track.params(
            runs=lambda wildcards: [
                [t.method, t.case.variant] for t in loss_trials(wildcards)
            ],
            title=lambda wildcards: publication.figure_title(
                loss_trials(wildcards)[0].case
            ),
        ),
    shell:
        RUN.script("plot_losses.py")


track = Tracker(RUN, "plot_matching")


rule plot_matching:
    """Draw the three matrices of CROW's matching."""
    input:
        track.input(
            matching="results/matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.h5",
        ),
    output:
        **track.output(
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
        ),
    log:
        own_log(
            "plot_matching/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log"
        ),
    conda:
        CONDA
    resources:
        mem_mb=sized(500, per_input_mb=2),
        runtime=minutes(10),
    params:
        job=track.params(
            title=figure_title,
        ),
    shell:
        RUN.script("plot_matching.py")


track = Tracker(RUN, "plot_images")


rule plot_images:
    """Show the most confident images, and the most confident mistakes."""
    input:
        track.input(
            predictions=pictured_predictions,
            source="results/features/{backbone}/{dataset}/{source}.h5",
            source_manifest="results/manifests/{dataset}/{source}.h5",
            target="results/features/{backbone}/{dataset}/{target}.h5",
            target_manifest="results/manifests/{dataset}/{target}.h5",
        ),
    output:
        **track.output(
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
        ),
    log:
        own_log(
            "plot_images/{method}/{backbone}/{dataset}/{source}/{target}/{split}/{variant}.log"
        ),
    conda:
        CONDA
    resources:
        mem_mb=sized(1500),
        runtime=minutes(10),
    params:
        job=track.params(
            method=method_name,
            folders=image_folders,
            title=figure_title,
            protocol=lambda wildcards: case(wildcards).split.protocol,
        ),
    shell:
        RUN.script("plot_images.py")
