"""Getting members trained and scored: plans, the store, workers, Slurm and exports."""
