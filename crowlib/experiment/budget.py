"""Share ``extract.token_budget_gb`` among the token caches of a run."""

from pathlib import Path

from crowlib.experiment.cases import trains_blocks
from crowlib.experiment.extraction import cache_folder
from crowlib.experiment.plan import Plan
from crowlib.features.recipe import token_bytes
from crowlib.features.token_cache import require_room
from crowlib.methods.registry import method_traits


def token_files(
    backbone: str, dataset: str, domain: str, views: tuple[str, ...]
) -> list[str]:
    """List a domain's token files: the clean one, then each view's."""
    stem = f"results/tokens/{backbone}/{dataset}/{domain}"
    return [f"{stem}.h5", *(f"{stem}/{view}.h5" for view in views)]


def allot_token_budget(plan: Plan) -> dict[str, int]:
    """Give each token file the bytes of its cache in turn, or 0 if those do not fit."""
    shares: dict[str, int] = {}
    left = plan.config.extract.token_budget_gb * 1e9
    for trial in plan.trials:
        case, traits = trial.case, method_traits(trial.method)
        if not (case.backbone and trains_blocks(case.setup, trial.method)):
            continue
        sides = [(case.source, traits.source_views), (case.target, traits.target_views)]
        # CROW reads every target image, but only the source's seen classes.
        for domain, views in reversed(sides) if trial.method == "crow" else sides:
            size = case.dataset.count_images(domain) * token_bytes(case.backbone)
            names = case.wildcards["backbone"], case.dataset.name, domain
            for path in token_files(*names, views):
                if path not in shares:
                    shares[path] = size if size <= left else 0
                    left -= shares[path]
    return shares


def require_token_room(shares: dict[str, int]) -> None:
    """Refuse a run whose token caches will not fit, before it encodes anything."""
    held = (file for path in shares for file in cache_folder(Path(path)).rglob("*.h5"))
    needed = sum(shares.values()) - sum(file.stat().st_size for file in held)
    require_room(needed, Path("results") if Path("results").exists() else Path())
