"""The `rollcast` command comes with this package. `rollcast.dask_sweep` runs it on Dask."""
