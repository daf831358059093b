# Office-31 at 16/15 on OpenAI's CLIP ViT-B/16, the paper's backbone in a smaller size: every
# method that runs on frozen features, and the paper's Table 10.
#   snakemake results/tables.csv --cores 2 --configfile configs/office31-clip.yaml --config root=FOLDER
datasets:
  - {name: office31, splits: [16/15]}
backbone: clip-vit-b16

methods:
  [simple, kmeans, gcd, simgcd, orca, dcc, dance, ovanet, uniot, ncdda, san, glc, stun, crow, crow-plus]
seeds: [0]

variants:
  - name: tuned # Table 8, which changes these two on Office-31.
    methods: [simple, dance]
    thresholds: tuned

  # Table 10: the 31 class names alone, and with DomainNet's 345.
  - {name: zero-shot, methods: [zero-shot]}
  - name: large-vocabulary
    methods: [zero-shot]
    options: {zero-shot: {vocabulary: ["benchmark:domainnet"]}}
