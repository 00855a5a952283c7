"""Interpreting what a file states: effects, frequencies and scores by allele, and calls by sample."""
