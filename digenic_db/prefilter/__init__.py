"""Choosing the SNP pairs to test for epistasis, from the scores of their genes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
