"""Study, forecast, compare and diagnose: where the other packages meet."""
