# Cross-domain open-world discovery. docs/architecture.md explains the stages.

from pathlib import Path

from crowlib.experiment.plan.rules import RUN_JOB, Rules


configfile: Path(workflow.basedir, "config.yaml")


report: "rules/captions/workflow.rst"


plan = Rules(workflow, config)


include: "rules/download.smk"
include: "rules/data.smk"
include: "rules/extract.smk"
include: "rules/cluster.smk"
include: "rules/matching.smk"
include: "rules/finetune.smk"
include: "rules/methods.smk"
include: "rules/evaluate.smk"
include: "rules/publication.smk"


rule all:
    default_target: True
    input:
        "results/tables.csv",
        plan.target("all"),


rule features:
    """Stop after feature extraction."""
    input:
        plan.target("features"),


rule predictions:
    """Every image's predicted label, as CSV files."""
    input:
        plan.target("predictions"),


onstart:
    plan.check_start()


onsuccess:
    plan.show_table()


onerror:
    plan.show_errors()
