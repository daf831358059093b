# CROW as its authors' released code (mlbio-epfl/crow) runs it, where that differs from
# the paper. docs/methods/crow.md sets the two side by side. It wants a GPU.
#   snakemake --configfile configs/authors-code.yaml --cores 8
#
# That code also trains its seen prototypes with the unseen classes' source labels. This
# leak is left out.
experiment: authors-code

# The code rounds 70%, 50% and 30% of the classes.
datasets:
  - {name: office31, splits: &office31 [22/9, 16/15, 9/22]}
  - {name: officehome, splits: &officehome [46/19, 32/33, 20/45]}
  - {name: visda, splits: &visda [8/4, 6/6, 4/8]}
  - {name: domainnet, splits: &domainnet [241/104, 172/173, 104/241]}
methods: [crow]
backbone: clip-vit-l14-336

clustering:
  restarts: 1
  prototypes: full-batch
matching:
  temperature: 0.01
finetune:
  train: blocks
  steps: 400
  momentum: 0.0
  balance: logits
  freeze_novel: true

# The code clusters the two small benchmarks by Louvain, and the large ones by K-means.
variants:
  - name: louvain
    clustering: {algorithm: louvain}
    splits: {office31: *office31, officehome: *officehome}
  - name: kmeans
    splits: {visda: *visda, domainnet: *domainnet}
only:
  variants: [louvain, kmeans]
