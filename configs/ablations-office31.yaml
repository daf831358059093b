# The ablations that a CPU can afford, on Office-31's 16/15 split.
# docs/results/paper.md has their results.
#   snakemake --cores 8 --configfile configs/ablations-office31.yaml --config root=FOLDER
datasets:
  - {name: office31, splits: [16/15]}
methods: [crow]
backbone: dinov2-small

variants:
  # Table 4. The default trains the head.
  - {name: no-finetuning, finetune: {train: none}}

  # Table 5.
  - {name: no-source-loss, finetune: {source_weight: 0.0}}
  - {name: no-balance-loss, finetune: {balance_weight: 0.0}}

  # Table 9.
  - {name: kmeans, methods: [kmeans]}

  # Table 11. The default is 0.1.
  - {name: lambda-0.5, finetune: {balance_weight: 0.5}}
  - {name: lambda-1.0, finetune: {balance_weight: 1.0}}
  - {name: lambda-1.0-of-the-batch, finetune: {balance_weight: 1.0, balance: batch}}

  # Table 12, by the paper's estimate and by ours.
  - {name: count-paper, class_count: paper}
  - {name: count-estimate, class_count: estimate}

  # CROW's part of Figure 5. configs/ablations-thresholds.yaml adds the baselines.
  - {name: threshold-0.5, matching: {threshold: 0.15}}
  - {name: threshold-1.5, matching: {threshold: 0.45}}

  # The clustering in the authors' code, and its successor.
  - {name: louvain, clustering: {algorithm: louvain}}
  - {name: leiden, clustering: {algorithm: leiden}}

  # Unseen classes drawn at random, in place of the last fifteen.
  - {name: shuffle-0, shuffle_classes: 0}
  - {name: shuffle-1, shuffle_classes: 1}
  - {name: shuffle-2, shuffle_classes: 2}
