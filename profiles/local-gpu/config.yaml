# One machine with one or more cards: snakemake --profile profiles/local-gpu
# The workflow counts the visible cards, runs one GPU job on each, and gives every such
# job a card of its own. CUDA_VISIBLE_DEVICES narrows the choice.
cores: all
keep-going: true
retries: 1
