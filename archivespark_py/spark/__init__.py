"""For those who start from Spark's own DataFrames: a data source, and enrichments as column functions."""

from archivespark_py.spark.column_functions import as_column
from archivespark_py.spark.data_source import register

__all__ = ["as_column", "register"]
