# Universal domain adaptation: splits are shared/source-private/target-private, and all
# novel classes count as one. For Office-31 alone:
#   snakemake results/tables.csv --cores 2 --configfile configs/unida.yaml --config root=FOLDER 'only={datasets: [office31]}'
datasets:
  - name: office31
    splits: [10/0/11, 10/10/11]
  - name: officehome
    splits: [25/0/40, 10/5/50]
  - name: visda # The four of the paper's Table 13; STUN's are the last two.
    splits: [12/0/0, 6/6/0, 6/0/6, 6/3/3]
backbone: dinov2-small

methods:
  [simple, kmeans, gcd, simgcd, orca, dcc, dance, ovanet, uniot, ncdda, san, glc, stun, crow, crow-plus]

variants:
  - name: frozen # No adapter, as in Deng & Jia (2023). SIMPLE is then their source-only.
    methods: [simple, dance, ovanet, uniot]
    splits: {office31: [10/0/11, 10/10/11]}
    finetune: {train: none}
