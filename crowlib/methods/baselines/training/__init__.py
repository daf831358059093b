"""What the baselines share: one training loop, its heads and losses, and rejection."""
