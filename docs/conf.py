"""The Sphinx configuration of the manual. `make docs` builds it into `site/`."""

from pygments.lexers.special import TextLexer
from sphinx.highlighting import lexers

from digenic_db import __version__

project = html_title = "digenic-db"
version = release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_use_ivar = True

lexers["output"] = TextLexer()
