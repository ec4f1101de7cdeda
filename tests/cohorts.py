from benchmarks.cohorts import *  # noqa: F403
