# The paper's Table 4 at a size that a CPU can afford: one pair, one seed, and the 400
# steps that its authors' code takes in effect.
#   snakemake --cores 8 --configfile configs/depths-office31.yaml --config root=FOLDER
datasets:
  - {name: office31, pairs: [[amazon, webcam]], splits: [16/15]}
methods: [crow]
backbone: dinov2-small
seeds: [0]
finetune:
  steps: 400

variants:
  - {name: none, finetune: {train: none}}
  - {name: blocks, finetune: {train: blocks}}
  - {name: blocks-no-balance-loss, finetune: {train: blocks, balance_weight: 0.0}}
