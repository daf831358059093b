# Figure 5 alone: CROW and three baselines, each with its threshold scaled from 0.5 to 1.5.
# It names no data, so put it before a file that does, whose backbone then counts:
#   snakemake --cores 8 --configfile configs/ablations-thresholds.yaml configs/office31.yaml
methods: [crow, dance, ovanet, glc]
thresholds: default
backbone: dinov2-small

variants:
  - name: threshold-0.5
    matching: {threshold: 0.15}
    options:
      dance: {threshold_scale: 0.5}
      ovanet: {threshold_scale: 0.5}
      glc: {threshold_scale: 0.5}
  - name: threshold-0.75
    matching: {threshold: 0.225}
    options:
      dance: {threshold_scale: 0.75}
      ovanet: {threshold_scale: 0.75}
      glc: {threshold_scale: 0.75}
  - name: threshold-1.25
    matching: {threshold: 0.375}
    options:
      dance: {threshold_scale: 1.25}
      ovanet: {threshold_scale: 1.25}
      glc: {threshold_scale: 1.25}
  - name: threshold-1.5
    matching: {threshold: 0.45}
    options:
      dance: {threshold_scale: 1.5}
      ovanet: {threshold_scale: 1.5}
      glc: {threshold_scale: 1.5}
