from cdv_bench.explore.directed.sites import Timing, attribute

TESTS = [
    ("go", "wait", "go"),
    ("wait", "wait", "go", "wait"),
    ("go", "go", "wait", "wait"),
    ("wait", "go", "wait", "go", "go", "wait"),
    ("wait", "wait"),
]


def timed(lag):
    return [
        Timing(test, range(len(test)), [at + lag for at, text in enumerate(test) if text == "go"])
        for test in TESTS
    ]


def test_a_sample_belongs_to_the_step_that_caused_it_however_late_it_comes():
    for lag in (0.5, 2.5):
        sites = attribute(timed(lag))
        assert sites.rows == [[1, 3], [3], [1, 2], [2, 4, 5], []]
        assert sites.likely(("wait", "go", "wait")).tolist() == [2]


def test_samples_of_a_test_with_no_actions_belong_to_its_start():
    assert attribute([Timing((), [], [1.0, 2.0])]).rows == [[0, 0]]
