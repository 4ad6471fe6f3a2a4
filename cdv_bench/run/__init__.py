"""One test: load a bench, check its wiring, simulate a scenario and judge its trace."""
