"""Expand the book's own directives, and offer each chapter as a notebook."""

import os
from pathlib import Path

import pages


def expand(app, page, source):
    source[0] = pages.for_the_site(source[0], solutions=os.environ.get("SOLUTIONS") != "no")


def add_notebook(app, page, template, context, doctree):
    if page.startswith("chapters/"):
        context["ipynb_source"] = f"{page}.ipynb"
        notebook = Path(app.outdir, "_sources", context["ipynb_source"])
        notebook.parent.mkdir(parents=True, exist_ok=True)
        chapter = Path(app.env.doc2path(page)).read_text(encoding="utf-8")
        notebook.write_text(pages.as_notebook(chapter), encoding="utf-8")


def setup(app):
    app.connect("source-read", expand)
    app.connect("html-page-context", add_notebook, priority=400)
    return {"parallel_read_safe": True}
