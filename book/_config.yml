title: minipinn
author: the minipinn developers
copyright: "2026"
only_build_toc_files: true
# A cache would not notice a change to the library, so every build runs every cell.
execute: {execute_notebooks: force, timeout: 600, run_in_temp: true}
parse:
  myst_enable_extensions: [amsmath, attrs_block, dollarmath, colon_fence]
html: {home_page_in_navbar: true}
latex: {use_jupyterbook_latex: false}
launch_buttons: {binderhub_url: "", colab_url: ""}
sphinx:
  local_extensions: {bookext: _ext}
  config:
    # Jupyter Book's usual list includes Thebe, whose script fails on every page.
    extensions: [
      sphinx_togglebutton, sphinx_copybutton, myst_nb, jupyter_book, sphinx_comments,
      sphinx_external_toc, sphinx_design, sphinx_book_theme, sphinx_multitoc_numbering,
      sphinx-mathjax-offline, bookext,
    ]
    myst_heading_anchors: 3
    # A cell that raises is a warning, so one build names every chapter that fails.
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_output_stderr: error
    nb_code_prompt_show: Show the plotting code
    nb_code_prompt_hide: Hide the plotting code
