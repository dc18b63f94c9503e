import pickle

import dask.array as da
import numpy as np
import pytest
import zarr

from napari_hetero import core
from napari_hetero.core.sections import summary
from tests.core.sections.stacks import as_bytes, error, even_stack, flicker

TRUTH, TISSUE = even_stack(16)
FLOATS = flicker(TRUTH)
BYTES = as_bytes(FLOATS)
COLOUR_TRUTH = 255 - TRUTH[..., None] * [0.6, 1.0, 0.8]
COLOURS = as_bytes(255 - np.stack([flicker(255 - COLOUR_TRUTH[..., c], c) for c in range(3)], -1))


def aligned(stack, **options):
    return core.align_sections(stack, **options).apply(stack, valid=options.get("valid"))


@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [
        ("u2", 16, 0),
        (">i2", 10, -1000),
        ("i4", 1e5, 0),
        ("f2", 1, 0),
        ("f4", 1e-12, 0),
        ("f8", 1, 1e9),
    ],
)
def test_any_dtype_and_scale(dtype, scale, shift):
    stack = (FLOATS * scale + shift).astype(dtype)
    stack.flags.writeable = False
    result = aligned(stack)
    assert result.dtype == stack.dtype
    assert error(result, TRUTH, TISSUE) < 4


def test_eight_bit_levels_stored_in_sixteen_bits():
    assert error(aligned(BYTES.astype(np.uint16) * 257), TRUTH, TISSUE) < 4


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("axis", [0, 1, 2, -1])
@pytest.mark.parametrize("stack", [BYTES, FLOATS, COLOURS], ids=["bytes", "floats", "colours"])
def test_any_axis_and_memory_order(stack, axis, order):
    moved = np.moveaxis(stack, 0, axis % 3).copy(order)
    np.testing.assert_array_equal(
        np.moveaxis(aligned(moved, axis=axis), axis % 3, 0), aligned(stack)
    )


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_colours_are_corrected_and_alpha_is_not(dtype):
    alpha = np.random.default_rng(0).integers(0, 256, (*TRUTH.shape, 1))
    result = aligned(np.concatenate([COLOURS, alpha], -1).astype(dtype))
    np.testing.assert_array_equal(result[..., 3:], alpha)
    for channel in range(3):
        assert error(result[..., channel], COLOUR_TRUTH[..., channel], TISSUE) < 6


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_empty_channels_stay_empty(dtype):
    result = aligned((BYTES[..., None] * [0, 1, 0]).astype(dtype))
    assert not result[..., [0, 2]].any()
    assert error(result[..., 1], TRUTH, TISSUE) < 4


def test_nan_infinity_and_hot_pixels():
    stack = FLOATS.astype(np.float32)
    stack[:, :3], stack[:, 30, 30], stack[2, 31, 31], stack[9] = np.nan, np.inf, 1e30, np.nan
    maps = core.align_sections(stack)
    result = maps.apply(stack)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(stack))
    np.testing.assert_array_equal(np.isinf(result), np.isinf(stack))
    assert list(maps.flags) == [9]
    assert error(result, TRUTH, TISSUE & (stack < 1000)) < 4


@pytest.mark.parametrize(("dtype", "fill"), [("u1", 0), ("u1", 255), ("i2", -3024), ("f4", 125.0)])
@pytest.mark.parametrize("mask", ["auto", None])
def test_padding_is_left_as_it_is(dtype, fill, mask):
    result = aligned(np.where(TISSUE, FLOATS, fill).astype(dtype), mask=mask)
    assert (result[~TISSUE] == fill).all()
    assert error(result, TRUTH, TISSUE) < 4


def test_glass_inside_a_white_fill():
    stack = as_bytes(255 - np.where(TISSUE, FLOATS, TRUTH))
    stack = np.pad(stack, ((0, 0), (20, 20), (20, 20)), constant_values=255)
    for index in range(0, 16, 3):
        stack[index, 5:20, 20:84] = stack[index, 20, 20:84]
    result = aligned(stack)
    assert error(result[:, 20:-20, 20:-20], TRUTH, TISSUE) < 4
    assert (result[stack == 255] == 255).all()


def test_a_mask_says_what_counts():
    stack = np.where(TISSUE, FLOATS, np.random.default_rng(0).uniform(0, 300, (16, 1, 64)))
    assert error(aligned(stack, mask=TISSUE.astype(np.uint8)), TRUTH, TISSUE) < 4


@pytest.mark.parametrize("stack", [BYTES, FLOATS, COLOURS], ids=["bytes", "floats", "colours"])
def test_unequal_sections_as_a_list_or_padded(stack):
    sections = [section[: 64 - z % 4, : 64 - z % 3] for z, section in enumerate(stack)]
    padded, valid = np.full_like(stack, 77), np.zeros(TRUTH.shape, bool)
    for z, section in enumerate(sections):
        corner = np.s_[z, : section.shape[0], : section.shape[1]]
        padded[corner], valid[corner] = section, True
    from_list, from_padded = aligned(sections), aligned(padded, valid=valid)
    assert [s.shape for s in from_list] == [s.shape for s in sections]
    assert (from_padded[~valid] == 77).all()
    flat = np.concatenate([section.ravel() for section in from_list])
    np.testing.assert_allclose(from_padded[valid].ravel(), flat, atol=1)
    np.testing.assert_allclose(from_padded[valid], aligned(stack)[valid], atol=1)


@pytest.mark.parametrize("sample", [2**18, 900])
@pytest.mark.parametrize("chunks", [(1, 64, 64), (5, 23, 31), (16, 64, 7)])
@pytest.mark.parametrize("stack", [BYTES, COLOURS.astype("u2"), FLOATS], ids=["u1", "rgb", "f8"])
def test_lazy_stacks_give_the_same_pixels(stack, chunks, sample, monkeypatch):
    monkeypatch.setattr(summary, "SECTION_SAMPLE", sample)
    expected = aligned(stack)
    monkeypatch.setattr(summary, "BATCH_BYTES", 30_000)
    monkeypatch.setattr("napari_hetero.core.blocks.LAZY_BLOCK_BYTES", 10_000)
    result = aligned(da.from_array(stack, (*chunks, 2)[: stack.ndim]))
    assert isinstance(result, da.Array)
    np.testing.assert_array_equal(result, expected)


def test_zarr_memory_maps_and_lazy_masks(tmp_path):
    stored = zarr.create_array(tmp_path / "a.zarr", data=BYTES, chunks=(3, 20, 64))
    np.save(tmp_path / "a.npy", BYTES)
    options = {"mask": TISSUE, "valid": BYTES > 18}
    expected = aligned(BYTES, **options)
    for stack in (stored, np.load(tmp_path / "a.npy", mmap_mode="r")):
        np.testing.assert_array_equal(aligned(stack, **options), expected)
    lazy = {name: da.from_array(mask, 9) for name, mask in options.items()}
    np.testing.assert_array_equal(aligned(BYTES, **lazy), expected)
    np.testing.assert_array_equal(aligned(list(da.from_array(BYTES, 20))), aligned(BYTES))


@pytest.mark.parametrize("stack", [BYTES, FLOATS, COLOURS], ids=["bytes", "floats", "colours"])
def test_any_region_equals_that_part_of_the_whole(stack):
    maps = core.align_sections(stack)
    whole = maps.apply(stack, dtype="f4")
    for region in (np.s_[3:4, 0:64, 0:64], np.s_[0:16, 30:31, 0:64], np.s_[2:9, 5:50, 33:34]):
        np.testing.assert_array_equal(
            maps.apply_region(stack[region], region, dtype="f4"), whole[region]
        )


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_clipping_is_counted(dtype):
    top = np.iinfo(dtype).max
    stack = np.rint(FLOATS * top / FLOATS.max()).astype(dtype)
    stack[:, 30, 20:40] = top - np.arange(20)
    maps = core.align_sections(stack)
    exact = np.rint(maps.apply(stack, dtype=float))
    expected = ((exact > top) | (exact < np.iinfo(dtype).min)).sum((1, 2))
    assert expected.any()
    np.testing.assert_array_equal(maps.apply(stack), exact.clip(np.iinfo(dtype).min, top))
    np.testing.assert_array_equal(maps.count_clipped(stack), expected)
    np.testing.assert_array_equal(maps.clipped > 0, expected > 0)
    assert maps.clipped_is_exact == (dtype == "u1") == (maps.clipped == expected).all()


@pytest.mark.parametrize("seed", range(40))
def test_odd_stacks_give_finite_rising_maps(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.integers(2, 12), *rng.choice([1, 2, 9, 30], 2), *[3] * rng.integers(2))
    kinds = [
        rng.random(shape) * 99,
        rng.random(shape) > 0.9,
        rng.poisson(0.5, shape),
        np.ones(shape),
    ]
    stack = (kinds[seed % 4] * rng.integers(0, 3, (shape[0], *[1] * (len(shape) - 1)))).astype(
        rng.choice(["u1", "u2", "f8", "?"])
    )
    maps = core.align_sections(
        stack, degree=rng.integers(1, 4), method=rng.choice(["joint", "chain"])
    )
    assert (np.diff(maps.curves.values) >= 0).all() and (np.diff(maps.curves.knots) > 0).all()
    assert np.isfinite(maps.apply(stack, dtype=float)).all()


def test_maps_are_immutable_and_can_be_pickled():
    maps = core.align_sections(BYTES)
    with pytest.raises(ValueError, match="read-only"):
        maps.gain[0] = 2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(maps)).apply(BYTES), maps.apply(BYTES))


def test_progress_only_advances_and_can_cancel():
    shares = []
    with core.watching(lambda stage, done, total: shares.append(done / total)):
        core.summarise_sections(list(BYTES))
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(*_):
        raise core.Cancelled

    with core.watching(cancel), pytest.raises(core.Cancelled):
        core.align_sections(BYTES)


@pytest.mark.parametrize(
    ("stack", "options", "words"),
    [
        (BYTES[0], {}, "three axes"),
        (BYTES[:1], {}, "at least two"),
        ([], {}, "no pixels"),
        ([BYTES[0], COLOURS[0]], {}, "mixes colour and grey"),
        (BYTES.astype(complex), {}, "real numbers"),
        (BYTES, {"axis": 3}, "axis must be"),
        (BYTES, {"rgb": True}, "colours"),
        (BYTES, {"mask": TISSUE[1:]}, "mask has shape"),
        (BYTES, {"mask": "otsu"}, "mask must be"),
        (BYTES, {"method": "best"}, "joint, chain"),
        (BYTES, {"degree": 4}, "from 1 to 3"),
        (BYTES, {"reference": 16}, "from 0 to 15"),
        (BYTES, {"exclude": [-1]}, "from 0 to 15"),
        (BYTES, {"reference": 2, "exclude": [2]}, "is excluded"),
        (BYTES * (np.arange(16) > 0)[:, None, None], {"reference": 0}, "is blank"),
    ],
)
def test_bad_input_gets_a_sentence(stack, options, words):
    with pytest.raises(core.InputError, match=words):
        core.align_sections(stack, **options)
