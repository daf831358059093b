# Cross-domain open-world discovery. Read the rules in the order of the includes.
#
# A rule's result depends on its inputs, its params and the code, and on nothing else:
# changing one reruns it and all that follows. Only params marked `Untracked` rerun
# nothing. The `Tracker` before each rule compares them with its outputs' records.

import gc
import sys
import time
from pathlib import Path

# Planning makes millions of objects that last, which the collector would keep scanning.
gc.set_threshold(200_000)

from crowlib.core.extras import require_extra
from crowlib.experiment import hooks
from crowlib.experiment.budget import require_token_room
from crowlib.experiment.keeping import keep_earlier_experiments
from crowlib.experiment.provision import require_archives
from crowlib.experiment.publication import figure_files

with hooks.plain_errors():
    require_extra("workflow", "the workflow")

# Until config.yaml is read, `config` holds only what the user gave.
NAMES_BACKBONE = "backbone" in config


configfile: hooks.checked_config(Path(workflow.basedir, "config.yaml"))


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
        own(".tables"),
        figure_files(plan),


# Some targets stand for other files: a folder that is no job's to delete, and in a named
# experiment the usual tables.
ALIASES = {
    EMOJI_FOLDER: EMOJI_RECEIPT,
    **dict.fromkeys(["results/tables", own("tables")], own(".tables")),
    **{f"results/{name}": own(name) for name in ("tables.csv", "pairs.csv")},
}
for word in sys.argv:  # Any one table stands for them all.
    if Path(word).is_relative_to(own("tables")):
        ALIASES[word] = own(".tables")
for alias, file in ALIASES.items():
    if alias != file:

        rule:
            name:
                alias
            input:
                file,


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


onstart:
    with hooks.plain_errors():
        hooks.require_hardware(plan)
        require_archives(plan.downloads)
        require_token_room(TOKEN_BYTES)
        hooks.require_writable_folders()
        keep_earlier_experiments()


onsuccess:
    hooks.show_table(Path(own("tables.csv")), since=STARTED)


onerror:
    hooks.show_errors(since=STARTED)
