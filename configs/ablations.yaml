# The paper's ablations in its own set-up, each on the data that the paper uses for it.
# It wants a GPU. docs/benchmarking/reproducing.md says which table each one gives.
#   snakemake --configfile configs/ablations.yaml --cores 8
datasets:
  - {name: office31, splits: [16/15]}
  - {name: officehome, splits: [33/32]}
  - {name: visda, splits: [6/6]}
  - {name: domainnet, splits: [173/172]}
  - {name: quickdraw} # Section 5: DomainNet's sketch to quickdraw.
methods: [crow]
backbone: clip-vit-l14-336
finetune:
  train: blocks

# A variant with `splits` runs on those alone.
variants:
  # Table 4.
  - {name: no-finetuning, finetune: {train: none}, splits: &visda {visda: [6/6]}}
  - {name: head-only, finetune: {train: head}, splits: *visda}

  # Table 5.
  - {name: no-source-loss, finetune: {source_weight: 0.0}, splits: *visda}
  - {name: no-balance-loss, finetune: {balance_weight: 0.0}, splits: *visda}

  # Table 6. Table 7 needs your own weights: see configs/ablations-resnet50.yaml.
  - {name: clip-vit-b16, backbone: clip-vit-b16, splits: *visda}
  - {name: dinov2-base, backbone: dinov2-base, splits: *visda}
  - {name: dinov2-large, backbone: dinov2-large, splits: *visda}
  - {name: dinov2-giant, backbone: dinov2-giant, splits: *visda}
  - {name: swag-vit-b16, backbone: swag-vit-b16, splits: *visda}
  - {name: swag-vit-l16, backbone: swag-vit-l16, splits: *visda}
  - {name: swag-vit-h14, backbone: swag-vit-h14, splits: *visda}

  # Table 9.
  - name: kmeans
    methods: [kmeans]
    splits: &four {office31: [16/15], officehome: [33/32], visda: [6/6], domainnet: [173/172]}

  # Table 10.
  - {name: zero-shot, methods: [zero-shot], splits: &office {office31: [16/15]}}
  - name: large-vocabulary
    methods: [zero-shot]
    options: {zero-shot: {vocabulary: ["benchmark:domainnet"]}}
    splits: *office

  # Table 11. The default is 0.1.
  - {name: lambda-0.3, finetune: {balance_weight: 0.3}, splits: *visda}
  - {name: lambda-0.5, finetune: {balance_weight: 0.5}, splits: *visda}
  - {name: lambda-0.7, finetune: {balance_weight: 0.7}, splits: *visda}
  - {name: lambda-0.9, finetune: {balance_weight: 0.9}, splits: *visda}
  - {name: lambda-1.0, finetune: {balance_weight: 1.0}, splits: *visda}

  # Table 12, by the paper's estimate and by ours.
  - {name: count-paper, class_count: paper, splits: *four}
  - {name: count-estimate, class_count: estimate, splits: *four}

  # Table 13.
  - name: unida
    methods: [dcc, ovanet, glc, crow]
    splits: {visda: [12/0/0, 6/6/0, 6/0/6, 6/3/3]}

  # Section 5's baseline.
  - {name: quickdraw, methods: [glc], splits: {quickdraw: [173/172]}}

  # Figure 5, around each method's original threshold.
  - name: threshold-1.0
    methods: &rejecting [crow, dance, ovanet, glc]
    splits: &three {office31: [16/15], officehome: [33/32], visda: [6/6]}
  - name: threshold-0.5
    methods: *rejecting
    splits: *three
    matching: {threshold: 0.15}
    options:
      dance: {threshold_scale: 0.5}
      ovanet: {threshold_scale: 0.5}
      glc: {threshold_scale: 0.5}
  - name: threshold-0.75
    methods: *rejecting
    splits: *three
    matching: {threshold: 0.225}
    options:
      dance: {threshold_scale: 0.75}
      ovanet: {threshold_scale: 0.75}
      glc: {threshold_scale: 0.75}
  - name: threshold-1.25
    methods: *rejecting
    splits: *three
    matching: {threshold: 0.375}
    options:
      dance: {threshold_scale: 1.25}
      ovanet: {threshold_scale: 1.25}
      glc: {threshold_scale: 1.25}
  - name: threshold-1.5
    methods: *rejecting
    splits: *three
    matching: {threshold: 0.45}
    options:
      dance: {threshold_scale: 1.5}
      ovanet: {threshold_scale: 1.5}
      glc: {threshold_scale: 1.5}

  # Not in the paper: the clustering in its authors' code, and unseen classes at random.
  - {name: leiden, clustering: {algorithm: leiden}, splits: *three}
  - {name: shuffle-0, shuffle_classes: 0, splits: *three}
  - {name: shuffle-1, shuffle_classes: 1, splits: *three}
  - {name: shuffle-2, shuffle_classes: 2, splits: *three}
