title: minipinn
author: the minipinn developers
copyright: "2026"
only_build_toc_files: true
# A cache would not notice a change to the library, so every build runs every cell.
execute: {execute_notebooks: force, timeout: 600, run_in_temp: true}
parse:
  myst_enable_extensions: [amsmath, dollarmath, colon_fence]
html: {home_page_in_navbar: true}
launch_buttons: {binderhub_url: "", colab_url: ""}
sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  local_extensions: {bookext: _ext}
  config:
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_output_stderr: error
    nb_code_prompt_show: Show the plotting code
    nb_code_prompt_hide: Hide the plotting code
