"""Running the pipeline on the workers of a Dask scheduler."""
