from . import published as published
from .folders import read_runs as read_runs
from .grid import run_grid as run_grid
from .profiles import profile_treebanks as profile_treebanks
from .results import Results as Results
from .sweeps import sweep as sweep
from .variants import Variant as Variant
