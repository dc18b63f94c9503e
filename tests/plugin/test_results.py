import numpy as np
from napari.layers import Labels

from napari_hetero.core.palette import label_colours
from napari_hetero.plugin.results import label_colormap


def test_labels_take_the_palettes_colours():
    np.testing.assert_allclose(label_colormap().map(np.arange(64)), label_colours(63), atol=1e-6)


def test_shuffling_the_colours_hides_no_label():
    layer = Labels(np.zeros((2, 2), np.uint16), colormap=label_colormap())
    for seed in range(10):
        layer.new_colormap(seed)
        assert layer.colormap.map(np.arange(257))[:, 3].tolist() == [0] + [1] * 256
