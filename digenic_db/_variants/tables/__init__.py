"""Variant tables: ANNOVAR's, VEP's, MAF, a lab's own, and tables of frequencies or classifications."""
