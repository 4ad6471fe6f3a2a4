"""Where jobs run: worker processes under a watchdog, on this machine or through Dask."""
