"""The CPU environment builds and runs the jobs. `make test-conda` runs this."""

from workflow import Workflow, image_config


def test_the_workflow_runs_in_the_conda_environment(tmp_path):
    workflow = Workflow(tmp_path / "run", image_config(tmp_path / "images"), cold=True)
    workflow.run("results/tables.csv", "--software-deployment-method", "conda")
    assert [row["method"] for row in workflow.table()] == ["crow", "crow-plus"]
    log = (workflow.folder / "logs/extract/dinov2-small/noise/a.log").read_text()
    assert ".snakemake/conda/" in log
