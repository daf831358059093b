# Tables 2 and 3 of STUN's supplement: three seeds, and STUN* without the selection.
#   snakemake results/tables.csv --cores 2 --configfile configs/stun.yaml --config root=FOLDER 'only={datasets: [office31]}'
datasets:
  - name: office31
    splits: [10/0/11, 10/10/11]
  - name: visda
    splits: [6/3/3]

backbone: resnet50
methods: [stun]
seeds: [0, 1, 2]

variants:
  - name: stun-star
    splits: {office31: [10/10/11], visda: [6/3/3]}
    options: {stun: {selection: false}}
