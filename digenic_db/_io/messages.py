"""Formatting for notes and error messages."""

from collections.abc import Iterable


def format_truncated_list(items: Iterable[object], max_items: int = 12, separator: str = ", ") -> str:
    """The first `max_items` items, and the number of others."""
    names = [str(item)[:80] for item in items]
    suffix = f" and {len(names) - max_items:,} more" if len(names) > max_items else ""
    return separator.join(names[:max_items]) + suffix
