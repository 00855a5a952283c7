"""Annotating alleles from the installed reference data: transcripts, sequence, frequencies and ClinVar."""
