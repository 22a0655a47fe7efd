"""What to write for the methods that Polars, pandas and Spark have under other names."""

_OURS = {
    "head(n)": "limit take first",
    "distinct(*columns)": "unique drop_duplicates dropDuplicates",
    "filter(condition)": "where query",
    "discard(condition)": "remove",
    "filter_exists(column)": "drop_nulls dropna",
    "with_columns(name=value)": "with_column withColumn withColumns assign",
    "rename({old: new})": "withColumnRenamed",
    "group_by(*keys)": "groupby groupBy",
    "group_by(column).len()": "value_counts",
    "sort(*columns)": "sort_values orderBy",
    "sort(column, descending=True).head(n)": "top_k nlargest",
    "join(other, on)": "merge",
    "cache()": "persist",
    "count()": "height shape len",
    "schema": "collect_schema dtypes printSchema",
    "summary()": "describe",
    "a loop, as in `for record in dataset`": "iter_rows iterrows rows to_dicts",
    "to_polars()": "collect",
    "to_polars(lazy=True)": "lazy",
    "to_pandas()": "toPandas",
    "save(path)": "write",
    "save_as_csv(path)": "write_csv sink_csv to_csv",
    "save_as_json(path)": "write_json write_ndjson sink_ndjson to_json",
    "save_as_parquet(path)": "write_parquet sink_parquet to_parquet",
}
OUR_SPELLING = {theirs: ours for ours, others in _OURS.items() for theirs in others.split()}
