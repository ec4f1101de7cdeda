"""What everything else stands on: limits, messages, files, threads, graphs, solvers, kernels."""
