site_name: featsmith
site_description: From a raw table to features that are shown to help, as one recipe file that runs anywhere.
# The built site also works when opened from a folder, with no server and no network.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false
  icon:
    logo: material/anvil
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - Examples: examples.md
      - From other libraries: other-libraries.md
  - Guide:
      - The command line: command-line.md
      - Input: input.md
      - The search: search.md
      - Evaluation: evaluation.md
      - Reports: reports.md
      - Deployment: deployment.md
  - Reference:
      - Steps: steps.md
      - The rules of values: values.md
      - The recipe file: recipe-file.md
      - Limits: limits.md
      - Performance: performance.md
  - Development:
      - Writing a step: custom-steps.md
      - Architecture: architecture.md
      - Changelog: changelog.md
