"""Rows on the workers of a Dask cluster. Dask is imported only when an engine is used."""
