"""The GPU benchmarks, which `python -m tools.gpu` runs."""
