from cdv_bench import campaign_tests

test_table = campaign_tests("table", "--tests", 4, "--jobs", 1, settings={"sensor_errors": 0})
