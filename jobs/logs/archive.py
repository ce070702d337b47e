from jobs.models import Job


def save_logs(job: Job) -> None:
    """Copies the logs of all the job's containers to storage."""
