"""Figures as their authors published them. They are never mixed with ours."""

import pandas as pd

_WANG_TU_TABLE_2 = {
    "English": (92.00, 92.55),
    "French": (84.58, 85.57),
    "German": (80.41, 81.52),
    "Italian": (87.11, 88.58),
    "Spanish": (84.63, 85.46),
    "Hindi": (92.22, 92.56),
    "Swedish": (80.29, 80.85),
}


def main_results() -> pd.DataFrame:
    """Test UAS from Table 2 of Wang & Tu (COLING 2020)."""
    table = pd.DataFrame(_WANG_TU_TABLE_2, index=["supervised (published)", "vae (published)"])
    table.loc["gain (published)"] = (table.iloc[1] - table.iloc[0]).round(2)
    return table.reset_index(names="test UAS")
