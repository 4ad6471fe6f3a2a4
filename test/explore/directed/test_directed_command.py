import doorbells


def test_the_result_is_the_same_for_any_jobs_and_hash_seed(cli, tmp_path):
    for jobs in "12":
        options = ["--generator", "directed", "--jobs", jobs, "--out", tmp_path / jobs]
        done = cli(
            "run",
            doorbells.BENCH,
            *options,
            "--tests",
            14,
            "--set",
            "most_rings=7",
            env={"PYTHONHASHSEED": jobs},
        )
        assert done.returncode == 0, done.stdout + done.stderr
    summary = doorbells.summary(tmp_path / "1")
    assert summary == doorbells.summary(tmp_path / "2")
    assert len(summary["tests"]) == len(summary["holes"]["progress"]) == 14


def test_on_the_table_it_hits_every_tuple_and_requirement_in_a_few_dozen_tests(cli, tmp_path):
    done = cli(
        "run",
        "table",
        "--generator",
        "directed",
        "--tests",
        36,
        "--jobs",
        1,
        "--out",
        tmp_path / "out",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    summary = doorbells.summary(tmp_path / "out")
    assert all(summary["bins"]["human_robot"].values())
    assert not [hole for hole in summary["holes"]["holes"] if hole["kind"] == "requirement"]
