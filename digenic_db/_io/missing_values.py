"""How users' files spell a missing value, in lower case."""

import re

MISSING_VALUES = ("", ".", "-", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "<na>")
MISSING_PATTERN = "(?i)" + "|".join(map(re.escape, MISSING_VALUES))
