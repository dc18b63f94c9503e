import numpy as np
import pytest

from napari_hetero import core, io


def clustered(image, k=3):
    return core.cluster(core.learn(image, mask=None), k).apply(image)


@pytest.mark.parametrize("shape", [(24, 40, 40), (150, 150), (1, 150, 150)])
def test_the_prior_removes_noise(blobs, shape):
    case = blobs(shape=shape, size=4)
    image = case.scan(noise=16)
    rough = core.refine(image, 3, mask=None, smoothing=0)
    smooth = core.refine(image, 3, mask=None)
    assert case.dice(rough.labels) < 0.85 < 0.9 < case.dice(smooth.labels)
    assert smooth.means == pytest.approx([60, 100, 140], abs=3)


def test_more_smoothing_gives_fewer_borders(blobs):
    image = blobs().scan(noise=16)
    results = [core.refine(image, 3, mask=None, smoothing=s).labels for s in (0, 0.3, 1, 5)]
    borders = [np.count_nonzero(np.diff(labels.astype(int))) for labels in results]
    assert np.all(np.diff(borders) < 0)


def test_distant_slices_hardly_count_as_neighbours(blobs):
    case = blobs(shape=(16, 48, 48), size=(0, 3, 3))
    image = case.scan(noise=16)
    thick = core.refine(image, 3, mask=None, spacing=(10, 1, 1))
    wrong = core.refine(image, 3, mask=None, spacing=(1, 10, 10))
    assert case.dice(thick.labels) > max(0.88, case.dice(wrong.labels) + 0.1)


@pytest.mark.parametrize("shares", [(90, 9, 1), (2, 96, 2), (1, 4, 95)])
def test_classes_may_differ_greatly_in_size(blobs, shares):
    case = blobs(shares, shape=(32, 48, 48), size=4)
    image = case.scan(noise=8)
    assert case.dice(clustered(image)) < 0.3
    assert case.dice(core.refine(image, 3, mask=None).labels) > 0.95


def test_classes_may_differ_greatly_in_width(blobs):
    case = blobs(size=4)
    image = case.scan((100, 140, 300), noise=(2, 20, 5))
    assert case.dice(core.refine(image, 3, mask=None).labels) > case.dice(clustered(image)) + 0.01


@pytest.mark.parametrize("k", [2, 5, 8])
def test_any_number_of_tissues(blobs, k):
    case = blobs((1,) * k, size=5)
    image = case.scan(50 * np.arange(1, k + 1), noise=7)
    assert case.dice(core.refine(image, k, mask=None).labels) > 0.98


def test_an_image_without_noise_is_labelled_exactly(blobs):
    case = blobs((70, 25, 5))
    assert np.array_equal(core.refine(case.scan(noise=0), 3, mask=None).labels, case.truth)


def test_contrasts_separate_what_neither_can_alone(blobs):
    case = blobs()
    first, second = case.scan((100, 102, 200)), case.scan((900, 300, 300), noise=40)
    found = core.refine(first * case.gain(), 3, mask=None, others=[second * case.gain(turn=-1)])
    assert min(score for _, score in core.dice(found.labels, case.truth).values()) > 0.99


def test_a_contrast_of_pure_noise_does_no_harm(blobs):
    case = blobs()
    found = core.refine(case.scan(), 3, mask=None, others=[case.scan((5, 5, 5), noise=1000)])
    assert case.dice(found.labels) > 0.99


@pytest.mark.parametrize(("fill", "mask"), [(np.nan, None), (np.inf, None), (0, "auto")])
def test_where_another_contrast_is_missing_the_first_decides(blobs, fill, mask):
    case = blobs()
    second = case.scan((140, 100, 60))
    second[:8] = fill
    found = core.refine(case.scan(), 3, mask=mask, others=[second])
    assert case.dice(found.labels) > 0.99


def test_ct_keeps_air_fat_soft_tissue_and_bone():
    head = core.head_ct(shape=(48, 128, 128))
    air, fat, soft, bone = core.refine(head.image, 4, spacing=head.spacing).means
    assert air < -700 and -130 < fat < -40 and 15 < soft < 60 and bone > 500


def scores(data, name, labels, mask, others=()):
    """Dice in % of the dark, middle and bright class, which must come in that order."""
    truth = io.read(data / labels).data
    inside = io.read(data / mask).data > 0
    volume = io.read(data / name)
    found = core.refine(
        volume.data,
        3,
        mask=inside,
        others=[io.read(data / other).data for other in others],
        spacing=np.linalg.norm(volume.affine[:3, :3], axis=0),
    )
    matches = core.dice(found.labels, truth * inside)
    assert matches[2][0] == 2
    return np.array([100 * matches[tissue][1] for tissue in (1, 2, 3)])


def test_brainweb(data):
    key = ("brainweb/labels_crisp.nii.gz", "brainweb/brain_mask.nii.gz")
    names = [f"brainweb/{n}.nii.gz" for n in ("t1_pn3_rf20", "t2_pn3_rf20", "t1_pn7_rf20_stripped")]
    alone = [scores(data, name, *key).mean() for name in names]
    assert np.mean(alone) >= 94
    assert scores(data, names[0], *key, others=names[1:2]).mean() > max(alone)


def test_ibsr(data):
    names = [f"mr_ibsr/IBSR_0{n}{{}}.nii.gz" for n in "134567"]
    found = [scores(data, n.format(""), n.format("_seg"), n.format("_seg")) for n in names]
    assert np.mean(found, axis=0)[1:].mean() >= 83
