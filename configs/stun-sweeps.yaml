# Figure 1 of STUN's supplement: each loss weight over its range, on open-set Office-31.
# The default variant is the point 0.5, 0.1, 0.05 of the three sweeps.
#   snakemake results/tables.csv --cores 2 --configfile configs/stun-sweeps.yaml --config root=FOLDER
datasets:
  - name: office31
    splits: [10/0/11]

backbone: resnet50
methods: [stun]
seeds: [0]

variants:
  - {name: entropy-0.3, options: {stun: {entropy_weight: 0.3}}}
  - {name: entropy-0.7, options: {stun: {entropy_weight: 0.7}}}
  - {name: entropy-0.9, options: {stun: {entropy_weight: 0.9}}}
  - {name: adversarial-0.01, options: {stun: {adversarial_weight: 0.01}}}
  - {name: adversarial-0.05, options: {stun: {adversarial_weight: 0.05}}}
  - {name: adversarial-0.2, options: {stun: {adversarial_weight: 0.2}}}
  - {name: consistency-0.01, options: {stun: {consistency_weight: 0.01}}}
  - {name: consistency-0.1, options: {stun: {consistency_weight: 0.1}}}
  - {name: consistency-0.2, options: {stun: {consistency_weight: 0.2}}}
