"""Start one of the scripts in this folder, for the job on standard input.

The library is loaded from beside the workflow, so that a conda environment needs only
the dependencies and always runs the code that made the plan.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

# In a checkout the library is beside the Snakefile; in a wheel it holds the Snakefile.
workflow = Path(__file__).resolve().parents[1]
home = workflow if (workflow / "crowlib").is_dir() else workflow.parents[1]
spec = PathFinder.find_spec("crowlib", [str(home)])
assert spec and spec.loader
sys.modules["crowlib"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["crowlib"])

from crowlib.experiment.job import main  # noqa: E402

sys.exit(main(Path(__file__).parent))
