# Snakemake loads this profile by itself, on top of any --profile. It is a YTE template.
__use_yte__: true
__definitions__:
  - from crowlib.experiment.invocation import gpus_to_share

rerun-incomplete: true # Start a job again if a kill left it unfinished.

# A local run starts one GPU job for each visible GPU.
?if gpus_to_share():
  resources:
    gpu: ?gpus_to_share()
