"""What the Snakefile's rules ask of the plan."""

import json
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from crowlib.core.devices import count_gpus
from crowlib.core.errors import CrowError
from crowlib.evaluation.terminal import format_table
from crowlib.experiment.jobs.runner import ERROR_MARK
from crowlib.experiment.plan.build import build_plan
from crowlib.experiment.plan.extraction import require_token_room
from crowlib.experiment.plan.graph import Job
from crowlib.experiment.plan.provision import require_archives

# Snakemake cannot see changes to the library. Raise a rule's number here when a change
# alters its results; rules that are not listed are at 1.
REVISIONS: dict[str, int] = {}

# Every rule's command. The job comes on standard input, which has no length limit.
RUN_JOB = "{params.launch:q} {log:q} <<<{params.job:q}"


class Rules:
    """Inputs, params and resources by rule name, as functions of the wildcards."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._started = time.time()
        try:
            self._graph = build_plan(config, rescan=workflow.is_main_process)
        except CrowError as error:
            sys.exit(f"{ERROR_MARK}{error}")
        methods = workflow.deployment_settings.deployment_method
        in_conda = any(method.name == "CONDA" for method in methods)
        script = Path(workflow.basedir, "workflow_scripts", "run_job.py")
        self._launch = ["python" if in_conda else sys.executable, str(script)]
        uses_gpu = any(job.gpu for job in self._graph.jobs.values())
        self.conda = f"../envs/{'gpu' if uses_gpu else 'cpu'}.yaml"
        if count_gpus() and "gpu" not in workflow.global_resources:
            workflow.register_resource("gpu", count_gpus())
        if workflow.is_main_process:
            for warning in self._graph.warnings:
                print(f"crow: warning: {warning}", file=sys.stderr)

    def target(self, name: str) -> list[str]:
        return list(self._graph.targets.get(name, {}))

    def keys(self, rule: str) -> str:
        """A wildcard constraint that tells a rule from another with the same outputs."""
        keys = [re.escape(key) for name, key in self._graph.jobs if name == rule]
        return "|".join(keys) or "(?!)"

    def inputs(self, rule: str) -> Callable[[Any], dict[str, Any]]:
        return lambda wildcards: self._job(rule, wildcards).inputs

    def params(self, rule: str) -> dict[str, Any]:
        """Snakemake records ``settings``. It ignores functions that take ``output``."""

        def settings(wildcards: Any) -> str:
            return f"{REVISIONS.get(rule, 1)} {self._job(rule, wildcards).settings}"

        def job(wildcards: Any, output: Any) -> str:
            found = self._job(rule, wildcards)
            outputs = {name: str(path) for name, path in output.items()}
            message = {
                "call": found.call,
                "settings": json.loads(found.settings),
                "inputs": found.inputs,
                "outputs": list(output),
                "other": to_jsonable_python({**found.hints, **outputs}),
            }
            return json.dumps(message)

        return {
            "settings": settings,
            "job": job,
            "launch": lambda wildcards, output: self._launch,
        }

    def resources(
        self, rule: str, *, mem_mb: tuple[float, float], minutes: tuple[float, float]
    ) -> dict[str, Any]:
        """Memory and time, each as (base, per MB of input), times the attempt.

        Token caches are read row by row, so they do not count as input here.
        """

        def sized(base: float, rate: float, extra: str) -> Callable[..., int]:
            def amount(wildcards: Any, input: Any, attempt: int) -> int:
                loaded = (f for f in input if not f.startswith("results/tokens/"))
                size_mb = sum(Path(file).stat().st_size for file in loaded) / 2**20
                fixed = base + getattr(self._job(rule, wildcards), extra)
                return round((fixed + rate * size_mb) * attempt)

            return amount

        return {
            "mem_mb": sized(*mem_mb, "extra_mb"),
            "runtime": sized(*minutes, "extra_minutes"),
            "gpu": lambda wildcards: int(self._job(rule, wildcards).gpu),
        }

    def threads(self, rule: str) -> Callable[[Any], int]:
        return lambda wildcards: self._job(rule, wildcards).threads

    def group(self, rule: str) -> Callable[[Any], str]:
        """On a cluster, a rule's jobs share submissions, with or without a GPU."""
        return lambda w: f"{rule}_gpu" if self._job(rule, w).gpu else rule

    def check_start(self) -> None:
        """Stop a run that would fail later. A dry run does not come here."""
        try:
            require_archives(self.target("by_hand"))
            require_token_room(self._graph)
        except CrowError as error:
            sys.exit(f"{ERROR_MARK}{error}")

    def show_table(self) -> None:
        """Print the table, if this run made it."""
        table = Path("results/tables.csv")
        if table.exists() and table.stat().st_mtime >= self._started:
            print(f"\n{format_table(table)}\n", flush=True)

    def show_errors(self) -> None:
        """Repeat each failed job's cause, which Snakemake's own messages have buried."""
        for log in sorted(Path("logs").rglob("*.log")):
            if log.stat().st_mtime >= self._started:
                _, mark, cause = log.read_text(errors="replace").rpartition(ERROR_MARK)
                if mark:
                    print(f"{mark}{cause.strip()}\n  (see {log})", file=sys.stderr)

    def _job(self, rule: str, wildcards: Any) -> Job:
        key = wildcards.get("key", "")
        if (rule, key) not in self._graph.jobs:
            sys.exit(f"{ERROR_MARK}this configuration has no {rule} job for {key!r}")
        return self._graph.jobs[rule, key]
