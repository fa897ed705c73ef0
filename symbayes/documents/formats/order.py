"""The formats, by the suffix of a file's name."""

from collections.abc import Callable, Mapping
from pathlib import Path

from symbayes.documents.files import Files
from symbayes.documents.formats import html, latex, markdown, moodle
from symbayes.documents.manuscript import Layout, Manuscript

FORMATS: Mapping[str, Callable[[Manuscript, Path, Layout], Files]] = {
    ".tex": latex.files,
    ".md": markdown.files,
    ".qmd": markdown.files,
    ".xml": moodle.files,
    ".html": html.files,
}
"""Each gives the files that make up a document at that path. A PDF is compiled from the first."""
