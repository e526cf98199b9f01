"""Runs too large for one sitting: shards, in Parquet, here or on a Dask cluster."""
