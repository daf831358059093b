"""From a configuration to the jobs that it implies. Nothing here imports torch."""
