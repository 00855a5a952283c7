from tests._variants.toy_reference import toy_reference

__all__ = ["toy_reference"]
