"""Every method's jobs on a simulated second device. This is not a run on a GPU."""

import contextlib

import pytest
import torch
from simulated_gpu import simulated_gpu
from tiny_models import write_tiny_clip
from workflow import Workflow, image_config

from crowlib.artifacts.stages import read_stage
from crowlib.experiment.job import run_script
from crowlib.features import tokens
from crowlib.methods.baselines import uniot
from crowlib.methods.registry import METHODS, method_class, method_traits

TRAINED = [name for name in METHODS if "finetune" in method_traits(name).uses]
TOKEN_BYTES = 17 * 32 * 2


def mistakes():
    here, there = torch.ones(2), torch.ones(2, device="cuda")
    yield lambda: here + there
    yield lambda: torch.nn.Linear(2, 2)(there)
    yield lambda: torch.nn.Linear(2, 2).to("cuda")(here)
    yield lambda: here[there.long()]
    yield lambda: (2 * there)[:1].numpy()
    yield lambda: torch.cat([torch.from_numpy(here.numpy()), there])
    with torch.device("cuda"):
        yield lambda: torch.empty(2, pin_memory=True)
        yield lambda: torch.zeros(2) + here


def test_the_simulation_refuses_what_cuda_refuses():
    with simulated_gpu():
        for mistake in mistakes():
            with pytest.raises(RuntimeError, match=r"both cuda and cpu|CPU"):
                mistake()
        there = torch.ones(2).to("cuda")
        assert (there[torch.tensor([0])] * torch.tensor(2)).cpu().numpy() == [2]


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    """Encode on the device. Only the source's clean tokens fit the budget."""
    folder = tmp_path_factory.mktemp("device")
    steps = [n for n in METHODS if "steps" in method_class(n).Options.model_fields]
    config = image_config(folder) | {
        "backbone": "clip-vit-b16",
        "weights": str(write_tiny_clip(folder / "clip")),
        "device": "cuda",
        "extract": {"precision": "float32", "token_budget_gb": 9.5 * TOKEN_BYTES / 1e9},
        "methods": list(METHODS),
        "clustering": {"restarts": 1},
        "finetune": {"steps": 2, "batch_size": 4},
        "options": {name: {"steps": 3} for name in steps},
        "variants": [
            {"name": "blocks", "methods": TRAINED, "finetune": {"train": "blocks"}}
        ],
    }
    config["options"]["dcc"]["group_size"] = 2
    jobs = Workflow(folder, config).jobs()
    last = ("finetune", "predict", "run_method")
    with contextlib.chdir(folder), simulated_gpu():
        for job in jobs:
            if job.rule not in (*last, "evaluate", "tables"):
                run_script(job.script, **job.message)
    yield folder, [job for job in jobs if job.rule in last]
    tokens._prefix.cache_clear()


@pytest.mark.parametrize(
    ("name", "variant"),
    [*((name, "default") for name in METHODS), *((name, "blocks") for name in TRAINED)],
)
def test_runs_on_the_second_device(encoded, name, variant, monkeypatch):
    folder, jobs = encoded
    monkeypatch.chdir(folder)
    monkeypatch.setattr(uniot, "DETECTION_STARTS", 1)
    tokens._prefix.cache_clear()  # Each real job loads its own.
    own = [
        job
        for job in jobs
        if job.settings.get("method", "crow") == name
        and job.output.endswith(f"/{variant}.h5")
    ]
    with simulated_gpu() as device:
        for job in own:
            run_script(job.script, **job.message)
    assert (
        len(read_stage(folder / own[-1].output, "predictions").seeds[0]["labels"]) == 15
    )
    # A job reserves a GPU exactly if it computes there.
    assert {job.gpu for job in own} == {device.operations > 0}
