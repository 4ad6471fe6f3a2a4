"""`python -m cdv_bench` is `cdv-bench`."""

from cdv_bench.cli.main import main

main()
