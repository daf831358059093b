"""The jobs that encode a domain's images."""

from crowlib.plan.cases import Case
from crowlib.plan.graph import Graph


def plan_features(
    graph: Graph, case: Case, domain: str, view: str | None = None
) -> str:
    """Add the jobs for a domain's features, or a view's, and return the file."""
    key = f"{case.dataset_key}/{domain}"
    graph.add(
        "extraction:extract",
        key,
        inputs={"manifest": case.dataset.survey(domain).manifest},
        settings={"backbone": case.backbone},
        on_gpu=True,
    )
    return f"results/features/{key}.h5"


def plan_tokens(graph: Graph, case: Case, domain: str, view: str | None = None) -> str:
    """Add the jobs for a domain's prefix tokens, or a view's, and return the file."""
    raise NotImplementedError
