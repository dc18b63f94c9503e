import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_hetero import core
from napari_hetero.core.sections import flags
from tests.core.sections.stacks import as_bytes, error, even_stack, flicker

TRUTH, TISSUE = even_stack()


def aligned(stack, **options):
    return core.align_sections(stack, **options).apply(stack)


@pytest.mark.parametrize("seed", range(4))
def test_flicker_goes_and_an_even_stack_is_not_harmed(seed):
    truth, tissue = even_stack(seed=seed)
    stack = as_bytes(flicker(truth, seed))
    assert error(stack, truth, tissue) > 30
    assert error(aligned(stack), truth, tissue) < 5
    assert error(aligned(as_bytes(truth)), truth, tissue) < 2
    assert not core.align_sections(stack).flags


@pytest.mark.parametrize("measure", ["squared", "likelihood"])
@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("method", ["joint", "chain"])
def test_every_method_removes_flicker_with_rising_maps(method, degree, measure):
    stack = flicker(TRUTH[:12])
    maps = core.align_sections(stack, method=method, degree=degree, measure=measure)
    assert error(maps.apply(stack), TRUTH[:12], TISSUE[:12]) < 7
    assert (np.diff(maps.curves.of_bytes) > 0).all()


@pytest.mark.parametrize("method", ["joint", "chain"])
def test_a_curved_map_undoes_a_gamma_better(method):
    truth = np.tile(np.random.default_rng(0).uniform(20, 230, (64, 64)), (10, 1, 1))
    gamma = np.exp(0.3 * np.random.default_rng(1).standard_normal((10, 1, 1)))
    stack = 255 * (truth / 255) ** gamma
    line, curve = (error(aligned(stack, method=method, degree=d), truth, truth > 0) for d in (1, 3))
    assert curve < 0.7 * line


@pytest.mark.parametrize("sections", [2, 3, 4, 5, 10])
def test_short_stacks(sections):
    stack = flicker(TRUTH[:sections], seed=3)
    assert error(aligned(stack), TRUTH[:sections], TISSUE[:sections]) < 5


def test_slow_change_is_kept_or_removed():
    faded = TRUTH * np.linspace(1.2, 0.8, len(TRUTH))[:, None, None]
    stack = flicker(faded, strength=0.25)
    kept, removed = (core.align_sections(stack, slow_change=word) for word in ("keep", "remove"))
    assert error(kept.apply(stack), faded, TISSUE) < 8
    assert error(removed.apply(stack), TRUTH, TISSUE) < 5
    assert kept.strong_trend and kept.slow_trend == pytest.approx(0.3, abs=0.08)
    assert not removed.strong_trend and not core.align_sections(flicker(TRUTH)).strong_trend


@pytest.mark.parametrize("seed", range(3))
def test_steps_between_batches_are_removed(seed):
    batch = np.repeat([1.0, 1.25, 0.95], [12, 15, 13])[:, None, None]
    assert error(aligned(flicker(TRUTH * batch, seed, 0.25)), TRUTH, TISSUE) < 10


@pytest.mark.parametrize("bright", [False, True])
def test_stain_is_evened_out_and_the_background_is_not_tinted(bright):
    stack = np.where(TISSUE, flicker(TRUTH), TRUTH)
    stack, truth = (255 - stack, 255 - TRUTH) if bright else (stack, TRUTH)
    result = aligned(stack)
    assert error(result, truth, TISSUE) < 5
    assert np.ptp(result[:, :4].mean((1, 2))) < 1.5


def test_a_background_that_flickers_too_is_evened_out():
    assert np.ptp(aligned(flicker(TRUTH))[:, :4].mean((1, 2))) < 1.5


def test_damaged_sections_are_flagged_and_do_not_harm_the_rest():
    stack, scored = TRUTH.copy(), TISSUE.copy()
    noise = np.random.default_rng(5).normal(20, 2, stack.shape[1:])
    stack[5], stack[12, :32] = noise, noise[:32]
    stack[20, 26:38] *= np.where(TISSUE[20, 26:38], 0.4, 1)
    scored[[5, 30]] = scored[12, :32] = scored[20, 26:38] = False
    stack = as_bytes(flicker(stack))
    stack[30] = 0
    maps = core.align_sections(stack)
    assert maps.flags == {5: flags.BLANK, 12: flags.TORN, 20: flags.POOR_FIT, 30: flags.BLANK}
    assert error(maps.apply(stack), TRUTH, scored) < 5
    np.testing.assert_array_equal(maps.apply(stack)[[5, 30]], stack[[5, 30]])


@pytest.mark.parametrize("method", ["joint", "chain"])
def test_a_section_that_would_need_a_wild_gain_is_left_alone(method):
    stack = flicker(TRUTH[:15])
    stack[4] *= 12
    maps = core.align_sections(stack, method=method)
    assert maps.flags == {4: flags.NO_FIT}
    np.testing.assert_array_equal(maps.apply(stack)[4], stack[4])


@pytest.mark.parametrize("options", [{}, {"slow_change": "remove"}, {"method": "chain"}])
def test_the_reference_is_unchanged_and_sets_the_scale(options):
    stack = flicker(TRUTH[:15])
    stack[3] = 1.3 * TRUTH[3] + 5
    result = aligned(stack, reference=3, **options)
    np.testing.assert_array_equal(result[3], stack[3])
    assert abs(result - (1.3 * TRUTH[:15] + 5))[TISSUE[:15]].mean() < 2


def test_excluded_sections_are_unchanged_and_have_no_influence():
    stack = as_bytes(flicker(TRUTH))
    stack[[7, 8]] = 255 - stack[[7, 8]]
    result = aligned(stack, exclude=[7, 8])
    np.testing.assert_array_equal(result[[7, 8]], stack[[7, 8]])
    np.testing.assert_array_equal(
        np.delete(result, [7, 8], 0), aligned(np.delete(stack, [7, 8], 0))
    )


def test_gain_and_offset_describe_what_happens_to_tissue():
    stack = flicker(TRUTH)
    maps = core.align_sections(stack)
    line = maps.gain[:, :, None] * stack + maps.offset[:, :, None]
    assert np.quantile(abs(maps.apply(stack) - line)[TISSUE], 0.99) < 1e-6


def test_plotted_histograms_line_up_after_the_fit():
    summary = core.summarise_sections(as_bytes(flicker(TRUTH)))
    intensities, before = summary.histograms()
    same, after = summary.histograms(core.fit_sections(summary))
    np.testing.assert_array_equal(intensities, same)
    np.testing.assert_allclose(np.trapezoid(before, intensities), 1, atol=0.01)
    assert abs(np.diff(after, axis=0)).mean() < 0.2 * abs(np.diff(before, axis=0)).mean()


@pytest.mark.parametrize("folder", ["nissl_macaque_sagittal_rgb_jpg", "ihc_mouse_coronal_rgb_png"])
def test_real_histology_gets_steadier_in_brightness_and_hue(data, folder):
    files = sorted((data / "sections" / folder).iterdir(), key=lambda file: file.name[-8:])
    stack = np.array([Image.open(file) for file in files])
    result = aligned(stack)
    tissue = (stack.mean(3) < 218) & (stack.mean(3) > 30)
    colours = [
        np.array([np.median(s[t], 0) for s, t in zip(a, tissue, strict=True)])
        for a in (stack, result)
    ]
    before, after = (abs(np.diff(colour.mean(1))).mean() for colour in colours)
    assert after < 0.7 * before
    before, after = (abs(np.diff(np.diff(colour), axis=0)).max() for colour in colours)
    assert after < before
    assert (result[stack == 255] == 255).mean() > 0.99


def test_real_electron_microscopy_loses_its_flicker(data):
    stack = tifffile.imread(data / "sections" / "isbi2012_sstem_train.tif")
    before, after = (np.diff(a.mean((1, 2))).std() for a in (stack, aligned(stack)))
    assert after < 0.3 * before


@pytest.mark.parametrize("method", ["joint", "chain"])
@pytest.mark.parametrize("background", [0, 20])
def test_a_phantom_without_noise(method, background):
    truth = np.where(TISSUE, np.where(TRUTH > 125, 150.0, 100.0), background)
    stack = np.where(truth > 0, flicker(truth), 0)
    assert error(aligned(stack, method=method), truth, TISSUE) < 6
    np.testing.assert_allclose(aligned(truth, method=method), truth, atol=1)
