# Office-31, from the folder that holds amazon, dslr and webcam:
#   snakemake results/tables.csv --cores 8 --configfile configs/office31.yaml --config root=FOLDER
datasets:
  - name: office31
backbone: dinov2-small
