# Table 7: does it matter that the backbone has met the unseen classes? The paper trains
# its own ResNet-50 on ImageNet without them; put such a checkpoint in the folder below.
#   snakemake --configfile configs/ablations-resnet50.yaml --cores 8
datasets:
  - {name: office31, splits: [16/15]}
methods: [crow]
backbone: resnet50
finetune:
  train: blocks

variants:
  - name: without-unseen
    weights: weights/resnet50-without-unseen
    backbone_name: resnet50-without-unseen
