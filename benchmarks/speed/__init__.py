"""The figures of docs/evidence/speed.md, as ratios within one run."""
