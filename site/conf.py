"""Settings of the manual's site. ``make docs`` copies this folder beside the pages, and builds."""

import re
from typing import Any

import suffice

project, release = "suffice", suffice.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["README.md", "examples", "templates"]
templates_path = ["templates"]
myst_heading_anchors = 3

html_theme, html_title = "furo", "suffice"
html_show_copyright = html_copy_source = False

# The docstrings give the types in words.
autodoc_typehints = "none"
autosummary_ignore_module_all, autosummary_imported_members = False, True
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "examples/gallery",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "ignore_repr_types": "matplotlib",
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
}


def link_to_gallery(app: Any, page: str, source: list[str]) -> None:
    """A guide links to an example's script, which on the site is a page."""
    source[0] = re.sub(r"\]\([./]*examples/(gallery/\w+)\.py\)", r"](/\1.rst)", source[0])


def is_routing(app: Any, kind: str, name: str, *more: Any) -> bool | None:
    """Leave out the methods that scikit-learn adds for routing metadata."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", is_routing)
    app.connect("source-read", link_to_gallery)
