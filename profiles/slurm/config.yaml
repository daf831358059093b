# snakemake --profile profiles/slurm --config device=cuda
# Copy this folder to add your site's account and partitions.
# docs/benchmarking/cluster.md shows how.
executor: slurm
jobs: 100
local-cores: 2
retries: 2 # Each attempt asks for more memory and time.
keep-going: true
latency-wait: 60 # Network storage shows new files late.

# The most that one submission asks for. Without these caps, a group's jobs would all
# run side by side, and could ask for more than any node has.
cores: 8
resources:
  gpu: 1
  mem_mb: 64000
set-resource-scopes:
  gpu: local
  mem_mb: local

# Jobs per submission. Those that do not fit under the caps run one after another.
group-components:
  manifest: 20
  import_features: 20
  select_rows: 50
  count_classes: 10
  cluster: 5
  cluster_gpu: 10
  seen_prototypes: 20
  match: 50
  match_gpu: 50
  finetune: 25
  finetune_gpu: 5
  predict: 50
  predict_gpu: 10
  run_method: 20
  run_method_gpu: 5
  list_predictions: 200
  evaluate: 50
