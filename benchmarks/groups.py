"""The modules of `benchmarks.rows`, each with `measure(bench)`, in the order in which they run."""

GROUPS = [
    "mirror",
    "jobs",
    "nodes",
    "usage",
    "routes",
    "idle",
    "live",
    "viewers",
    "logs",
    "registry",
    "churn",
    "browser",
    "day",
    "fit",
    "history",
]
BESIDE_THE_BROWSER = ["day", "fit"]  # these run while its tabs are open
ELSEWHERE = ["mirror", "jobs", "nodes", "usage", "routes", "live", "churn", "history"]
