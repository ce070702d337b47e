"""What people do to a job between submitting and deleting it."""
