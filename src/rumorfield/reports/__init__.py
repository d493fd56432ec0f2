"""Pages and charts. Each page is one file that loads nothing else."""
