rule paper_tables:
    """Lay the scores out as the paper does, and beside its own."""
    input:
        unpack(plan.inputs("paper_tables")),
    output:
        output=report(
            directory("results/tables"),
            patterns=["{name}.{format,csv|md|tex|html}"],
            caption="captions/tables.rst",
            category="Tables",
            labels={"table": "{name}", "format": "{format}"},
        ),
    log:
        "logs/paper_tables.log",
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("paper_tables", mem_mb=(500, 20), minutes=(10, 0)),
    params:
        **plan.params("paper_tables"),
    shell:
        RUN_JOB


rule plot_thresholds:
    """Plot H-score against each method's threshold."""
    input:
        unpack(plan.inputs("plot_thresholds")),
    output:
        output=report(
            "results/figures/thresholds.png",
            caption="captions/thresholds.rst",
            category="Figures",
            labels={"figure": "thresholds", "run": "all"},
        ),
    log:
        "logs/plot_thresholds.log",
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("plot_thresholds", mem_mb=(500, 20), minutes=(10, 0)),
    params:
        **plan.params("plot_thresholds"),
    shell:
        RUN_JOB


rule plot_matching:
    """Draw the three matrices of CROW's matching."""
    input:
        unpack(plan.inputs("plot_matching")),
    output:
        output=report(
            "results/figures/matching/{key}.png",
            caption="captions/matching.rst",
            category="Figures",
            labels={"figure": "matching", "run": "{key}"},
        ),
    log:
        "logs/plot_matching/{key}.log",
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("plot_matching", mem_mb=(500, 2), minutes=(10, 0)),
    params:
        **plan.params("plot_matching"),
    shell:
        RUN_JOB


rule plot_images:
    """Show the most confident images, and the most confident mistakes."""
    input:
        unpack(plan.inputs("plot_images")),
    output:
        gallery=report(
            "results/figures/gallery/{key}.jpg",
            caption="captions/gallery.rst",
            category="Figures",
            labels={"figure": "gallery", "run": "{key}"},
        ),
        failures=report(
            "results/figures/failures/{key}.jpg",
            caption="captions/failures.rst",
            category="Figures",
            labels={"figure": "failures", "run": "{key}"},
        ),
    log:
        "logs/plot_images/{key}.log",
    conda:
        plan.conda
    threads: 1
    resources:
        **plan.resources("plot_images", mem_mb=(1500, 0), minutes=(10, 0)),
    params:
        **plan.params("plot_images"),
    shell:
        RUN_JOB
