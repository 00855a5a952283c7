"""Features: declared once as SQL views, then evaluated in SQL for lists of pairs, or by tiles of genes."""
