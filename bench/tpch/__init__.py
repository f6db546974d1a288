"""The suite `zipflow-bench tpch`. docs/benchmarks.md has its method."""
