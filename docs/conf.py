"""Sphinx's settings for the site that `make docs` builds."""

import re
from typing import Any

import crowlib

project = "crow"
author = "The crow contributors"
release = crowlib.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
default_role = "code"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # They would turn the dashes of an option into one.

autodoc_member_order = "bysource"
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"crow {release}"
html_favicon = "../crowlib/review/static/crow.svg"
html_show_copyright = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]


def _format_sections(*arguments: Any) -> None:
    """Show a docstring's sections as headed lists.

    Our entries read ``name : meaning``, where Napoleon would take the meaning for a type.
    """
    lines = arguments[-1]
    text = re.sub(r"(?m)^(\w+)\n-{3,}$", r".. rubric:: \1\n", "\n".join(lines))
    text = re.sub(r"(?m)^([\w, ]+ : .*[^.\n])\n(?=    [A-Z])", r"\1.\n", text)
    text = re.sub(r"(?m)^([\w, ]+) : ", r"\n``\1``\n    ", text)
    lines[:] = text.split("\n")


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _format_sections)
