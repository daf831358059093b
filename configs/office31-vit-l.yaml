# The paper's Office-31 row as nearly as a CPU can run it: CLIP ViT-L/14 at 224 px, frozen,
# on six pairs, three splits and three seeds. docs/results/paper.md has the results.
#   snakemake results/tables.csv --cores 2 --configfile configs/office31-vit-l.yaml --config root=FOLDER
datasets:
  - name: office31
backbone: clip-vit-l14

methods: [crow, crow-plus, simple, kmeans, zero-shot]
seeds: [0, 1, 2]

variants:
  - name: estimated # Zero-shot takes no count.
    methods: [crow, crow-plus, simple, kmeans]
    class_count: estimate

  - name: large-vocabulary # Table 10: DomainNet's 345 names beside the 31.
    methods: [zero-shot]
    options: {zero-shot: {vocabulary: ["benchmark:domainnet"]}}

  - name: louvain # As the authors' code clusters Office-31.
    methods: [crow]
    clustering: {algorithm: louvain}
