"""One script for each stage. `run_job` calls its ``main`` with the rule's job."""
