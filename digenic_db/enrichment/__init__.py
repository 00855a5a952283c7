"""Whether gene sets are rich in high-scoring pairs, and whether a gene list is rich in a set's genes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
