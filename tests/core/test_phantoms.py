import numpy as np
import pytest
from scipy import ndimage

from napari_hetero import core
from napari_hetero.core.phantoms.canvas import Tissue

SMALL = (12, 40, 36)
MAKERS = [core.head_ct, core.brain_mr, core.section_stack]


@pytest.fixture(scope="module")
def ct():
    return core.head_ct()


def millilitres(phantom, *tissues):
    return np.isin(phantom.labels, tissues).sum() * np.prod(phantom.spacing) / 1000


@pytest.mark.parametrize("make", MAKERS)
def test_a_seed_gives_one_read_only_phantom(make):
    first, again, other = (make(seed, shape=SMALL) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.image, again.image)
    assert (first.labels != other.labels).any()
    assert first.image.shape == first.labels.shape == SMALL
    assert set(np.unique(first.labels)) <= {0, *first.names}
    assert not first.image.flags.writeable and not first.labels.flags.writeable


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("shape", [(64, 64), (1, 64, 64)])
def test_an_unusable_shape_is_refused(make, shape):
    with pytest.raises(core.InputError, match="three lengths"):
        make(shape=shape)


@pytest.mark.parametrize(
    ("tissue", "low", "high"),
    [
        (Tissue.AIR, -1010, -900),
        (Tissue.FAT, -120, -50),
        (Tissue.CSF, 0, 20),
        (Tissue.WHITE_MATTER, 22, 32),
        (Tissue.GREY_MATTER, 34, 45),
        (Tissue.MUSCLE, 35, 60),
        (Tissue.CANCELLOUS_BONE, 300, 900),
        (Tissue.CORTICAL_BONE, 1000, 1900),
    ],
)
def test_ct_tissues_have_their_textbook_values(ct, tissue, low, high):
    assert low < np.median(ct.image[ndimage.binary_erosion(ct.labels == tissue)]) < high


def test_the_ct_is_an_adult_head_in_a_padded_circle(ct):
    assert ct.image.dtype == np.int16
    assert 1100 < millilitres(ct, Tissue.GREY_MATTER, Tissue.WHITE_MATTER) < 1500
    padding = ct.image == -2000
    assert padding.mean() == pytest.approx(1 - np.pi / 4, abs=0.005)
    assert not ct.labels[padding].any()
    eyes, brain = (ndimage.center_of_mass(ct.labels == t) for t in (Tissue.EYE, Tissue.CSF))
    assert eyes[0] < brain[0] and eyes[1] > brain[1]


def test_ct_noise_is_correlated_within_slices_only(ct):
    air = ct.image[-8:, 20:40, 118:138].astype(float)
    assert np.corrcoef(air[..., 1:].ravel(), air[..., :-1].ravel())[0, 1] > 0.15
    assert abs(np.corrcoef(air[1:].ravel(), air[:-1].ravel())[0, 1]) < 0.1


def test_the_mr_is_t2_weighted_stripped_and_the_same_size_at_any_shape():
    mr, finer = core.brain_mr(shape=(48, 112, 96)), core.brain_mr(shape=(48, 300, 96))
    csf, grey, white = (mr.image[mr.labels == label] for label in mr.names)
    assert csf.mean() > grey.mean() > white.mean()
    assert csf.std() > grey.std() > white.std()
    np.testing.assert_array_equal(mr.image > 0, mr.labels > 0)
    assert millilitres(finer, 2, 3) == pytest.approx(millilitres(mr, 2, 3), rel=0.02)


def test_sections_are_the_clean_stack_under_gain_offset_and_damage():
    stack = core.section_stack(shape=(16, 96, 84))
    blank, torn = stack.damaged
    assert stack.image.dtype == np.uint8 and 0 < stack.image.min() < stack.image.max() < 255
    assert stack.image[blank].std() < 3 < stack.clean[blank].std()
    gains = []
    for index in set(range(16)) - {blank}:
        clean, seen = stack.clean[index].ravel(), stack.image[index].ravel()
        line = np.polyfit(clean, seen, 1)
        assert (np.std(seen - np.polyval(line, clean)) > 1) == (index == torn)
        gains.append(line[0])
    assert np.std(gains) > 0.05
