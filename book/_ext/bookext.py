"""Expand the book's own directives, run two chapters at a time, and offer each as a notebook."""

import os
from pathlib import Path

import pages
from sphinx.util.parallel import make_chunks

# These do nothing while a page is read, but do not tell Sphinx so.
SAFE_IN_PARALLEL = ["sphinx-mathjax-offline", "sphinx_multitoc_numbering"]


def share_out_chapters(app, env, names):
    """Sphinx hands each process a run of consecutive pages, so put half the chapters in each."""
    chapters = [name for name in names if name.startswith("chapters/")]
    if len(chapters) < 2:
        return
    app.parallel = 2
    for extension in SAFE_IN_PARALLEL:
        app.extensions[extension].parallel_read_safe = True
    others = [name for name in names if name not in chapters]
    room = max(len(make_chunks(names, app.parallel)[0]) - len(chapters[::2]), 0)
    names[:] = chapters[::2] + others[:room] + chapters[1::2] + others[room:]


def expand(app, page, source):
    source[0] = pages.for_the_site(source[0], pages.solutions_wanted(os.environ))


def add_notebook(app, page, template, context, doctree):
    if page.startswith("chapters/"):
        context["ipynb_source"] = f"{page}.ipynb"
        notebook = Path(app.outdir, "_sources", context["ipynb_source"])
        notebook.parent.mkdir(parents=True, exist_ok=True)
        chapter = Path(app.env.doc2path(page)).read_text(encoding="utf-8")
        notebook.write_text(pages.as_notebook(chapter), encoding="utf-8")


def drop_source_download(app, page, template, context, doctree):
    """A page's source is of no use without this extension."""
    for menu in context.get("header_buttons", []):
        if menu["label"] == "download-buttons":
            menu["buttons"] = [each for each in menu["buttons"] if each["text"] != ".md"]


def setup(app):
    app.connect("env-before-read-docs", share_out_chapters)
    app.connect("source-read", expand)
    # The theme makes its menus between these two priorities.
    app.connect("html-page-context", add_notebook, priority=400)
    app.connect("html-page-context", drop_source_download, priority=600)
    return {"parallel_read_safe": True}
