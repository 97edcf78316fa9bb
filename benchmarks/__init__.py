"""Every figure in the docs: `python -m benchmarks NAME`."""
