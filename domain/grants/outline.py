"""What stands in for the statistics of rows that a person may not all read.

Reading a question takes a few facts about what kind of column one is. The stand-ins give those, and no value or count.
"""

from __future__ import annotations

from domain.sources.contract import FEW_VALUES, Column, Table
from domain.sources.result import number_in

SOME_ROWS = 100


def outline(column: Column, table: Table) -> Column:
    """Whether it can be zero, holds fractions, and has few values or many.

    Built up, not stripped down, so that a statistic added to columns later is withheld too.
    """
    lowest, highest = (number_in(each) if column.kind.is_number else None for each in (column.lowest, column.highest))
    groups = 1 < column.distinct <= table.rows / 2
    return Column(
        *(column.name, column.kind, column.use, column.words, column.description),
        has_nulls=column.has_nulls,
        distinct=FEW_VALUES + 1 if column.distinct > FEW_VALUES else 2 * groups,
        lowest="0" if lowest == 0 else None,
        highest=None if highest is None else "1" if highest <= 1 else "2",
        preferred=column.preferred,
    )
