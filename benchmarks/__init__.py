"""Measurements of bayesq beside its peers. docs/benchmarks.md has the method and figures."""
