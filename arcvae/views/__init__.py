"""Widgets, figures and tables for notebooks and papers."""

import lazy_loader

# What __init__.pyi names is imported on first use: the widgets need anywidget, and the figures seaborn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
