import numpy as np

from cdv_bench.explore.directed.forest import Forest


def accuracy(label, rows):
    random = np.random.default_rng(0)
    known, unseen = random.uniform(0, 31, size=(2, rows, 12))
    forest = Forest(known, np.eye(2)[label(known).astype(int)], random)
    guesses = forest.predict(unseen)
    assert np.allclose(guesses.sum(axis=1), 1)
    return np.mean(guesses.argmax(axis=1) == label(unseen))


def test_it_finds_the_columns_that_matter_among_noise():
    assert accuracy(lambda x: (x[:, 3] > 12) & (x[:, 7] < 20), rows=150) > 0.93


def test_it_learns_a_sum_of_many_columns():
    assert accuracy(lambda x: x[:, :8].sum(axis=1) > 124, rows=200) > 0.88


def test_a_single_row_or_rows_that_cannot_be_told_apart_give_their_mean():
    random = np.random.default_rng(0)
    for targets in ([[2.0]], [[1.0], [3.0]]):
        features = np.ones((len(targets), 2))
        assert np.allclose(Forest(features, np.array(targets), random).predict(features), 2)
