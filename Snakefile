# Cross-domain open-world discovery. Read the rules in the order of the includes.
#
# A rule's result depends on its inputs and params, and on nothing else: changing one
# reruns it and all that follows. Only params marked `untracked` rerun nothing.

import time
from pathlib import Path

from crowlib.experiment import engine
from crowlib.experiment.budget import require_token_room
from crowlib.experiment.provision import require_archives
from crowlib.experiment.publication import figure_files


configfile: engine.checked_config(Path(workflow.basedir, "config.yaml"))


report: "rules/captions/workflow.rst"


STARTED = time.time()


include: "rules/common.smk"
include: "rules/resources.smk"
include: "rules/download.smk"
include: "rules/data.smk"
include: "rules/extract.smk"
include: "rules/prototypes.smk"
include: "rules/matching.smk"
include: "rules/finetune.smk"
include: "rules/methods.smk"
include: "rules/evaluate.smk"
include: "rules/publication.smk"


rule all:
    default_target: True
    input:
        own("tables.csv"),
        own("tables"),
        figure_files(plan),


# In a named experiment, the usual targets stand for the experiment's own files.
for target in ["tables.csv", "pairs.csv", "tables"] if plan.config.experiment else []:

    rule:
        name:
            f"results/{target}"
        input:
            own(target),


rule downloads:
    """Stop once the benchmarks' images are on the disk."""
    input:
        [download.receipt for download in plan.downloads if download.pending],


rule features:
    """Stop after feature extraction."""
    input:
        plan.feature_files(),


rule predictions:
    """Every image's predicted label, as CSV files."""
    input:
        plan.prediction_lists(),


engine.connect(workflow)


onstart:
    with engine.plain_errors():
        engine.require_record_check(workflow)
        require_archives(plan.downloads)
        require_token_room(TOKEN_BYTES)
        engine.require_writable_folders()


onsuccess:
    engine.show_table(Path(own("tables.csv")), since=STARTED)


onerror:
    engine.show_errors(since=STARTED)
