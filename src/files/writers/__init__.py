"""Writing a query's result as a workbook or as Parquet."""
