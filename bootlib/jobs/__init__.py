"""Getting members trained: plans, the store, worker processes, Slurm and cost."""
