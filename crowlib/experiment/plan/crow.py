"""CROW as a chain of jobs, each keyed by exactly the settings that it depends on."""

from crowlib.experiment.plan import problems
from crowlib.experiment.plan.cases import Case
from crowlib.experiment.plan.graph import Graph
from crowlib.experiment.plan.problems import Arguments

CLUSTER_KEYS = ("logit_scale", "clustering")
MATCH_KEYS = (*CLUSTER_KEYS, "class_count", "matching")
MODEL_KEYS = (*MATCH_KEYS, "finetune")


def plan_crow(graph: Graph, case: Case) -> str:
    """Add CROW's jobs for a case, and return the key of its predictions."""
    setup = case.setup
    source = problems.source_side(graph, case)
    target = problems.target_side(graph, case)
    clusters = _plan_clusters(graph, case, target)

    key = f"{case.key}/{case.tag(*MATCH_KEYS)}"
    matching = f"results/matching/{key}.h5"
    arguments = source.with_inputs(clusters=clusters)
    arguments = arguments.with_settings(threshold=setup.matching.threshold)
    graph.add("crow:match", key, **vars(arguments), on_gpu=True)

    key = f"{case.key}/{case.tag(*MODEL_KEYS)}"
    needs = problems.training_needs(graph, case, on_gpu=False)
    target |= problems.tokens(graph, case, "target")
    arguments = (source | target | problems.tokens(graph, case, "source")).with_inputs(
        prototypes=_plan_prototypes(graph, case, source),
        clusters=clusters,
        matching=matching,
    )
    arguments = arguments.with_settings(
        finetune=setup.finetune, scale=setup.logit_scale
    )
    graph.add("crow:finetune", key, **vars(arguments), **needs)

    arguments = target.with_inputs(model=f"results/models/crow/{key}.h5")
    graph.add("crow:predict", key, **vars(arguments), **needs)
    return f"crow/{key}"


def _plan_clusters(graph: Graph, case: Case, target: Arguments) -> str:
    setup, count = case.setup, problems.class_count(graph, case)
    if n_classes := count.settings.get("n_classes"):
        rows = (
            f"{case.dataset_key}/{case.target}/{problems.rows_key(case)}-k{n_classes}"
        )
    else:  # An estimate depends on the source too.
        rows = f"{case.key}/{setup.class_count}"
    key = f"{rows}/{case.tag(*CLUSTER_KEYS)}"
    clustering = setup.clustering
    arguments = (target | count).with_settings(
        clustering=clustering, scale=setup.logit_scale, seeds=sorted(graph.config.seeds)
    )
    on_gpu = clustering.algorithm == "kmeans" and clustering.backend != "sklearn"
    threads = problems.clustering_threads(case)
    graph.add("crow:cluster", key, **vars(arguments), on_gpu=on_gpu, threads=threads)
    return f"results/clusters/{key}.h5"


def _plan_prototypes(graph: Graph, case: Case, source: Arguments) -> str:
    key = f"{case.dataset_key}/{case.source}/{case.split_key}/{case.tag('logit_scale')}"
    seeds = sorted(graph.config.seeds)
    arguments = source.with_settings(scale=case.setup.logit_scale, seeds=seeds)
    graph.add("crow:seen_prototypes", key, **vars(arguments))
    return f"results/prototypes/{key}.h5"
