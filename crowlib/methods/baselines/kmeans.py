"""K-means on the frozen target, ignoring the source (Wen & Brbic 2024, B.1)."""

from crowlib.methods.base import Method, Result, Task
from crowlib.methods.baselines.training.rejection import centre_confidence, cluster


class KMeans(Method):
    def fit(self, task: Task) -> Result:
        clusters, centres = cluster(task.target.features, task.n_classes, task)
        return Result(clusters, centre_confidence(task.target.features, centres))
