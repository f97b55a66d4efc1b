"""What jobs cost, and what they ask of Slurm. Like the plan, it imports no torch."""
