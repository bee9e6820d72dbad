"""Trials, their journal, and running them locally or on Dask."""
