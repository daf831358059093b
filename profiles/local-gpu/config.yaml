# One machine with one or more GPUs: snakemake --profile profiles/local-gpu
# The workflow counts the visible GPUs, runs one GPU job on each, and gives every such
# job a GPU of its own. CUDA_VISIBLE_DEVICES narrows the choice.
cores: all
keep-going: true
retries: 1
