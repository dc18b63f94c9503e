import copy
import random

import numpy as np
import pytest

from napari_hetero.plugin.views import View

ARRAY = np.arange(4 * 5 * 6).reshape(4, 5, 6)


def view_and_reads():
    reads = []
    return View(ARRAY.shape, ARRAY.dtype, lambda at: reads.append(at) or ARRAY[at]), reads


def test_indexing_agrees_with_numpy():
    dice, (view, _) = random.Random(0), view_and_reads()

    def key():
        ends = [dice.choice([None, *range(-7, 8)]) for _ in range(2)]
        return dice.choice([dice.randrange(-4, 4), slice(*ends, dice.choice([None, 2, -1, -3]))])

    for _ in range(300):
        keys = [key() for _ in range(dice.randrange(4))]
        if dice.random() < 0.3:
            keys.insert(dice.randrange(len(keys) + 1), ...)
        np.testing.assert_array_equal(view[tuple(keys)], ARRAY[tuple(keys)], strict=True)
    np.testing.assert_array_equal(view[[0, 2]], ARRAY[[0, 2]])
    np.testing.assert_array_equal(view[ARRAY > 7], ARRAY[ARRAY > 7])
    with pytest.raises(IndexError):
        view[4]


def test_only_the_slice_is_computed_even_after_duplicating():
    view, reads = view_and_reads()
    copy.deepcopy(view)[:, 2]
    assert reads == [(slice(0, 4), slice(2, 3), slice(0, 6))]


def test_the_copy_in_memory_is_independent():
    whole = view_and_reads()[0].in_memory()
    np.testing.assert_array_equal(whole, ARRAY)
    assert not np.shares_memory(whole, ARRAY)
