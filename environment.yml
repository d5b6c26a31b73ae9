# micromamba create -f environment.yml && micromamba activate arcvae
name: arcvae
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pytorch>=2.6
  - numpy>=1.26
  - numba>=0.60
  - pydantic>=2.7
  - typer>=0.15
  - tqdm>=4.66
  - pooch>=1.8
  - safetensors>=0.4
  - psutil>=5.9
  - distributed>=2024.8
  - cloudpickle>=3
  - loky>=3.5
  - lazy-loader>=0.4
  - scipy>=1.12
  - pandas>=2.2
  - matplotlib-base>=3.8
  - seaborn>=0.13
  - jupyterlab>=4.2
  - ipywidgets>=8.1
  - anywidget>=0.9.13
  - scikit-learn>=1.5
  - papermill>=2.6
  - nbconvert>=7.16
  - pip
  - pip:
      - -e .
