# Snakemake loads this profile by itself, on top of any --profile.
rerun-incomplete: true # Start a job again if a kill left it unfinished.
