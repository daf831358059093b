backbone: dinov2-small
backbone_name: null
class_count: paper
clustering:
  algorithm: kmeans
  backend: auto
  prototypes: mini-batch
  restarts: 10
data_dir: data
datasets:
- backbone_name: precomputed
  benchmark: null
  class_order: null
  domains:
  - lab
  - the field
  features: my features
  name: toy
  options:
    simple:
      threshold_scale: 0.5
  pairs:
  - - lab
    - the field
  root: null
  splits:
  - name: 4/2
    sizes:
    - 4
    - 2
    source_private: null
    unseen: []
experiment: sample
extract:
  precision: auto
  shard_size: 20000
  token_budget_gb: 50.0
finetune:
  backbone_lr: 0.0001
  balance: target
  balance_weight: 0.1
  batch_size: 32
  freeze_novel: false
  head_lr: 0.001
  momentum: null
  source_weight: 1.0
  steps: 1000
  train: head
logit_scale: 20.0
matching:
  temperature: 1.0
  threshold: 0.3
methods:
- crow
only:
  datasets: null
  methods: null
  pairs: null
  splits: null
  variants: null
options: {}
root: null
seeds:
- 0
- 1
shuffle_classes: null
sweep:
  matching.threshold:
  - 0.5
thresholds: default
variants: []
weights: null
