"""For those who start from Spark's own DataFrames: a data source, and enrichments as column functions."""

from archivespark_py.spark.column_functions import udf
from archivespark_py.spark.data_source import register

__all__ = ["register", "udf"]
