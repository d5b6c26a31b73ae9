# micromamba create -f environment.yml && micromamba activate arcvae
# The last line installs what is missing, and holds every package to its bound in pyproject.toml.
name: arcvae
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pytorch>=2.6
  - numpy
  - numba
  - pydantic
  - typer
  - tqdm
  - pooch
  - safetensors
  - psutil
  - distributed
  - cloudpickle
  - loky
  - lazy-loader
  - scipy
  - pandas
  - matplotlib-base
  - seaborn
  - jupyterlab
  - ipywidgets
  - anywidget
  - scikit-learn
  - papermill
  - nbconvert
  - pip
  - pip:
      - -e .
