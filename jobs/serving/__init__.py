"""Services: the jobs that serve under one name, their updates and their traffic."""
