# The default run. Change it with --configfile FILE, whose keys replace these, or with
# --config KEY=VALUE. An unknown key is an error. docs/benchmarking/configuration.md has
# examples, and shows how to add image folders, list files and .npz features.

# With a name, the tables, figures and this configuration are kept in
# results/experiments/<name>/, where no other run replaces them.
experiment: null

# What to run on. The emoji set is drawn on first use.
datasets:
  - name: emoji
root: null # The images' folder, for a run with one data set that names none itself.
data_dir: data # Benchmarks without a root are in <data_dir>/<benchmark>.

methods: [crow, crow-plus] # docs/benchmarking/baselines.md lists the others.
seeds: [0, 1, 2]

backbone: clip-vit-b16 # docs/sorting/backbones.md lists the others.
weights: null # A local folder to load in place of the model hub's. Name its backbone too.
backbone_name: null # The name in paths and tables. Set it if the weights are your own.
device: auto # auto, cpu or cuda. On a cluster say cuda: a login node has no GPU to find.

extract:
  precision: auto # float32, bfloat16, float16, int8, or auto for the fastest float here.
  batch_size: null # Images per forward pass; null suits the device.
  shard_size: 20000 # A larger domain is encoded by several jobs.
  token_budget_gb: 50.0 # Disk for cached tokens. Past it they are recomputed, slowly.

# The number of target classes: given (the true one, as in the paper), estimate, paper
# (appendix B.5's estimate) or a number.
class_count: given
shuffle_classes: null # A seed that shuffles the class order, to vary the unseen classes.

logit_scale: 20.0 # Logits are this times a cosine.

clustering:
  algorithm: kmeans # kmeans, as in the paper; louvain, as in its authors' code; or leiden.
  restarts: 10 # K-means keeps the best of this many. Fewer is faster and noisier.
  backend: auto # cuml, sklearn, or auto: cuml if it is installed and there is a GPU.
  prototypes: mini-batch # Or full-batch, as the authors' code trains them. It is slower.

matching:
  threshold: 0.3 # Tau. At 0.3 a class can match up to three tied clusters.
  temperature: 1.0 # Of equation 1. At the authors' 0.01, only exact ties match twice.

finetune:
  train: head # none, head (the prototypes) or blocks (also the last two; wants a GPU).
  steps: 1000
  batch_size: 32 # From each domain.
  head_lr: 1.0e-3
  backbone_lr: 1.0e-4
  momentum: null # Of SGD. null is 0.9 for the head alone, and 0 with blocks.
  source_weight: 1.0 # Of equation 3, the cross-entropy on the source.
  balance_weight: 0.1 # Lambda: of equation 4, which spreads the target over the classes.
  # What equation 4 averages: the predictions of the whole target, as in the paper, or of
  # the batch, which harms blocks; or the batch's logits, as in the authors' code.
  balance: target
  freeze_novel: false # The authors' code leaves the novel prototypes untrained.

options: {} # A baseline's own settings, such as {dance: {threshold_scale: 0.5}}.
thresholds: default # Or tuned: the paper's Table 8, which was tuned on target labels.

variants: [] # Named changes that run beside the default: [{name: frozen, finetune: {train: none}}].
sweep: {} # A variant for each value of a key: {matching.threshold: [0.15, 0.45]}.
only: {} # Narrows the run: lists of datasets, pairs, splits, methods or variants.

# What tables and figures call a method, variant, backbone or data set:
display_names: {} # {"mine:NearestMean": Nearest mean, office31: Office-31}

slurm:
  gpu_partition: null # Where jobs with a GPU go. The others stay on the profile's partition.
  max_minutes: null # The most time that a submission asks for.
