class LaunchError(Exception):
    """Something could not be fetched, started or kept running. The text is one sentence."""
