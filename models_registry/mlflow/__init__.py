"""MLflow's registry protocol: as a server, and as a client that imports."""
