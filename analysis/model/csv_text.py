"""How every CSV file is written."""

import pandas as pd

from analysis.model.settings import NUMBER


def csv_text(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which our readers remove."""

    def guarded(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@")) and not NUMBER.fullmatch(cell)
        return f"'{cell}" if is_formula else cell

    safe = frame.copy()
    for name, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map({cell: guarded(cell) for cell in column.dropna().unique()})
    return safe.rename(columns=guarded).to_csv(index=False, lineterminator="\n", float_format="%.15g")
