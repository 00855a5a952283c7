"""Digenic disease scores for every human gene pair.

>>> import digenic_db
>>> digenic_db.open().partners("GJB2", top=20)
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
