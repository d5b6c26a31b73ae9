"""Tables for reading in a notebook."""

import pandas as pd
from pandas.io.formats.style import Styler


def table(frame: pd.DataFrame) -> Styler:
    """Two decimals and no row numbers. Text stays text, even if it looks like HTML or mathematics."""
    styler = frame.style.hide().format(precision=2, thousands=",", na_rep="–", escape="html")
    return styler.format_index(escape="html", axis=1).set_table_attributes('class="tex2jax_ignore mathjax_ignore"')
