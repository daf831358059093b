# Every method that needs no text encoder, on Office-31 with DINOv2-S and one seed:
#   snakemake results/tables.csv --cores 2 --configfile configs/baselines.yaml --config root=FOLDER
datasets:
  - name: office31
backbone: dinov2-small

methods:
  [simple, kmeans, gcd, simgcd, orca, dcc, dance, ovanet, uniot, ncdda, san, glc, stun, crow, crow-plus]
seeds: [0]

variants:
  - name: tuned # The paper's Table 8, which changes these two on Office-31.
    methods: [simple, dance]
    thresholds: tuned
