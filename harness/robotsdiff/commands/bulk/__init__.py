"""Runs too large for one sitting: shards, here or on a Dask cluster."""
