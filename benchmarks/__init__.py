"""glyphlearn beside its peers, on public data. See docs/benchmarks.md."""
