"""Scans of SNP or gene pairs for epistasis: a mixed model, BOOST, regression and MIDESP's method."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
