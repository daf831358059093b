"""The options that each baseline's authors use on a benchmark, from their released code.

A method's own defaults are its authors' on Office-31, so only the changes are here.
"""

from typing import Any

ByBenchmark = dict[str, dict[str, Any]]

# changwxx/UniOT-for-UniDA, config/
UNIOT: ByBenchmark = {
    "office31": {"prototypes": 50},
    "officehome": {"prototypes": 150, "queue": 4000, "marginal_momentum": 1.0},
    "visda": {"prototypes": 500, "queue": 5000},
    "domainnet": {"prototypes": 1000, "queue": 5000, "marginal_momentum": 1.0},
}
# ispc-lab/GLC, scripts/ and config/model_config.py
GLC: ByBenchmark = {
    "officehome": {"global_weight": 1.5},
    "domainnet": {"global_weight": 1.5, "bottleneck": 512},
}
# Solacex/Domain-Consensus-Clustering, config/. It has none for the two large benchmarks,
# which take Office-Home's.
DCC: ByBenchmark = {
    name: {"groups": 6, "group_size": 6}
    for name in ("officehome", "visda", "domainnet")
}
# zangzelin/code_san_share
SAN: ByBenchmark = {"officehome": {"all_in_one_weight": 0.5, "entropy_weight": 0.1}}
# saurabhkjain7/STUN
STUN: ByBenchmark = {"visda": {"consistency_weight": 0.1}}
