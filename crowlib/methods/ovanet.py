"""OVANet: One-vs-All Network for Universal Domain Adaptation (Saito & Saenko, 2021)."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from crowlib.methods.base import Result
from crowlib.training.layers import CosineHead
from crowlib.training.loop import Run, Trained, evaluated
from crowlib.training.losses import one_vs_all, open_entropy, pairs
from crowlib.training.options import Threshold, Training


def disowned(closed: Tensor, opened: Tensor, threshold: float) -> Tensor:
    """The rows that the closed head's class calls outliers; ``opened`` is (n, 2, S)."""
    outlier = opened.softmax(1)[:, 1].gather(1, closed.argmax(1, keepdim=True))
    return outlier[:, 0] > threshold


class OvanetOptions(Training, Threshold):
    pass


class Ovanet(Trained[OvanetOptions]):
    Options = OvanetOptions

    def learn(self, run: Run) -> Result:
        closed = CosineHead(run.width, run.n_seen)
        opened = CosineHead(run.width, 2 * run.n_seen)
        for step in run.loop(closed, opened):
            rows = run.source_rows()
            source, target = run.encode(run.source(rows), run.target(run.target_rows()))
            labels = run.labels(rows)
            step.descend(
                cross_entropy(closed(source), labels)
                + one_vs_all(pairs(opened(source)), labels)
                + 0.1 * open_entropy(pairs(opened(target)))
            )
        features = run.embed_target()
        logits = evaluated(closed, features)
        threshold = 0.5 * self.options.threshold_scale
        rejected = disowned(logits, pairs(evaluated(opened, features)), threshold)
        return run.discover(features, logits.softmax(1), rejected)
