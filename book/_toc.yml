format: jb-book
root: intro
parts:
- caption: A first solution
  numbered: 1
  chapters:
  - file: chapters/01-an-equation-for-data
- caption: The engine
  numbered: 1
  chapters:
  - file: chapters/02-forward-mode
  - file: chapters/03-reverse-mode
  - file: chapters/04-forward-over-reverse
  - file: chapters/05-compiling
  - file: chapters/06-the-gpu
- caption: Training
  numbered: 1
  chapters:
  - file: chapters/07-optimisers
  - file: chapters/08-loss-weights
  - file: chapters/09-spectral-bias
- caption: Basis collapse
  numbered: 1
  chapters:
  - file: chapters/10-tiny-networks
  - file: chapters/11-collapse
  - file: chapters/12-fewer-parameters
- caption: Deep coupling
  numbered: 1
  chapters:
  - file: chapters/13-depth
  - file: chapters/14-coupled-blocks
  - file: chapters/15-depth-and-accuracy
  - file: chapters/16-benchmarks
- caption: Your own problem
  numbered: 1
  chapters:
  - file: chapters/17-inverse-problems
  - file: chapters/18-trust
- caption: Teaching
  chapters:
  - file: teaching/exercises
  - file: teaching/projects
  - file: teaching/guide
- caption: Reference
  chapters:
  - file: reference/installing
  - file: reference/problems
  - file: reference/materials
  - file: reference/regions
  - file: reference/solving
  - file: reference/errors
  - file: reference/sweeps
  - file: reference/fitting
  - file: reference/data-files
  - file: reference/files
  - file: reference/plots
  - file: reference/command-line
  - file: reference/transforms
  - file: reference/networks
  - file: reference/optimisers
  - file: reference/diagnostics
  - file: reference/gpu
  - file: reference/limits
  - file: reference/troubleshooting
  - file: reference/api
  - file: reference/benchmarks
  - file: reference/papers
  - file: reference/notation
