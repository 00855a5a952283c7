"""Fitting and measuring the model of `screen`, by spiking published cases into healthy exomes."""
