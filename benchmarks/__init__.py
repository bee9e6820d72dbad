"""A driver for each page of docs/evidence, run from the checkout: `python -m benchmarks.PAGE`."""
