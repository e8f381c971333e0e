"""Columns of numbers in and out of CSV files.

cells      telling numbers, gaps, units and names apart
layout     finding a file's separator, header and rows
reading    turning the cells into numbers
summaries  refusing rows of totals and averages
names      matching the headers to a problem's names
selection  choosing the columns and rows that a fit or observations use
exact      an exact solution, as columns
writing    the files that minipinn leaves
"""

from minipinn.tables.names import as_name, match_columns
from minipinn.tables.reading import read_csv
from minipinn.tables.writing import as_text, write_csv

__all__ = ["as_name", "as_text", "match_columns", "read_csv", "write_csv"]
