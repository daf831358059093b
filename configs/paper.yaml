# The paper's Tables 2, 3 and 14 to 24: 75 settings for each method and seed. It wants a
# GPU. docs/benchmarking/reproducing.md explains the data, and how to run a part.
#   snakemake --configfile configs/paper.yaml --cores 8
datasets:
  - name: office31 # 6 pairs; 21/10, 16/15, 10/21
  - name: officehome # 12 pairs; 45/20, 33/32, 20/45
  - name: visda # 1 pair; 8/4, 6/6, 4/8
  - name: domainnet # 6 pairs; 240/105, 173/172, 105/240

methods: [simple, gcd, orca, dcc, dance, ovanet, uniot, ncdda, san, glc, crow]

backbone: clip-vit-l14-336
finetune:
  train: blocks

thresholds: tuned # Table 8: three baselines' thresholds, chosen with target labels.
