"""`make evaluate`: every accuracy figure, table and plot in docs/accuracy.md."""
