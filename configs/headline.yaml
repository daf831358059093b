# The README's scores: what `crow discover` does by default, on the emoji and Office-31.
# The emoji set is drawn on first use. Put Office-31's archive in data/office31/, or leave
# that set out with 'only={datasets: [emoji]}'.
#   snakemake results/tables.csv --cores 2 --configfile configs/headline.yaml
datasets:
  - name: emoji
  - name: office31
backbone: siglip-base
extract:
  precision: int8

methods: [crow-plus, crow, simple]
class_count: estimate
