"""`refine`: check the input, fit on a sample, then label every voxel."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from ..arrays import AnyArray, Array, as_spacing, frozen, is_lazy, kernel_dtype
from ..blocks import Block, scan
from ..clustering import cluster
from ..errors import InputError
from ..learning import learn
from ..maps import LabelMap
from ..masks import Foreground, Mask, as_image, find_foreground, resolve_mask, selected
from ..model import Model
from ..parameters import BIAS, CLASSES, SMOOTHING
from ..sampling import Lattice
from .bias import Basis, Field
from .evidence import Evidence
from .grid import Grid, Sample
from .modality import is_ct
from .prior import board_for, infer
from .result import Refinement
from .tissues import fit_tissues

# Voxels × (classes + contrasts). Each costs two bytes while the prior is applied.
SIZE_LIMIT = 2**30


def refine(
    image: AnyArray,
    k: int,
    *,
    mask: Mask = "auto",
    others: Sequence[AnyArray] = (),
    spacing: Sequence[float] | None = None,
    smoothing: float = SMOOTHING.default,
    bias: str = BIAS.default,
    model: Model | None = None,
    start: LabelMap | None = None,
) -> Refinement:
    """Classify a 2-D or 3-D image into `k` tissues, with a bias field and a spatial prior.

    `others` are further contrasts on the same grid. `model` is the image's ISVs if they are
    already learned, and `start` a label map to begin from in place of ISDClstr. With
    `bias="auto"`, a field is removed only where one is found, and never from CT.

    NaN and infinite voxels of `image` get label 0; in `others` they leave the voxel to the
    remaining contrasts. Lazy input is loaded. The result is the same on any number of threads.

    Raises `InputError` for a bad option, mismatched shapes, an empty mask, fewer intensities than
    classes, or when voxels × (classes + contrasts) exceeds `SIZE_LIMIT`.
    """
    k, smoothing, bias = int(CLASSES.check(k)), SMOOTHING.check(smoothing), BIAS.check(bias)
    if start is not None and start.count != k:
        raise InputError(f"The starting labels have {start.count} classes, not the {k} asked for.")
    given = _checked([image, *others], k)
    shape = given[0].shape
    steps = np.append(np.ones(3 - len(shape)), as_spacing(spacing, len(shape)))
    contrasts = [_loaded(contrast) for contrast in given]
    inside = _inside(contrasts[0], mask)
    grid = Grid.around(_as_volume(inside), steps)
    if isinstance(mask, str | Foreground):
        contrasts[1:] = map(_without_padding, contrasts[1:])
    volumes = [_as_volume(contrast) for contrast in contrasts]
    sample = Sample.of(grid, volumes, _padding(volumes[0], _as_volume(inside)))
    if any(len(np.unique(v[np.isfinite(v)])) < 2 for v in sample.values[1:, 0]):
        raise InputError("Another contrast is constant or missing inside the mask: leave it out.")

    models = [model or learn(contrasts[0], mask=inside)]
    models += [learn(other, mask=inside) for other in contrasts[1:]]
    noises = [each.sigma_at for each in models]
    start = start or cluster(models[0], k)
    biased = [
        index
        for index, volume in enumerate(volumes)
        if bias == "on" or (bias == "auto" and not is_ct(_overview(volume)))
    ]
    basis = Basis(grid, sample.places)
    tissues = fit_tissues(sample, start, noises, basis, biased, must_be_real=bias == "auto")

    evidence = [Evidence.of(each, tissues.shares) for each in tissues.contrasts]
    board, within = board_for(grid)
    rows = np.zeros((len(volumes), *board), np.uint16)
    for out, volume, field, table in zip(rows, volumes, tissues.fields, evidence, strict=True):
        _look_up(out[within], grid, volume, field, table)
    labels = np.zeros(volumes[0].shape, np.uint8)
    costs = [each.costs for each in evidence]
    labels[grid.box], parts = infer(grid, rows, costs, tissues.shares, smoothing)
    labels.flags.writeable = False
    means = frozen(tissues.contrasts[0].means)
    return Refinement(labels.reshape(shape), means, volumes[0], tissues.fields[0], grid.box, parts)


def _checked(contrasts: Sequence[AnyArray], k: int) -> list[AnyArray]:
    image, *others = map(as_image, contrasts)
    if image.ndim not in (2, 3):
        raise InputError(
            f"Refining needs one 2-D or 3-D grey image, not {image.ndim}-D: "
            "pick one time point or channel."
        )
    for other in others:
        if other.shape != image.shape:
            raise InputError(
                f"Another contrast's shape {other.shape} differs from the image's {image.shape}: "
                "resample it to the same grid."
            )
    voxels, most = math.prod(image.shape), SIZE_LIMIT // (k + len(contrasts))
    if voxels > most:
        raise InputError(
            f"Refining into {k} classes takes at most {most:,} voxels, not {voxels:,}: "
            "crop the image, or cluster it without refining."
        )
    return [image, *others]


def _as_volume(array: Array) -> Array:
    return array if array.ndim == 3 else array[None]


def _loaded(image: AnyArray) -> Array:
    """A C-ordered copy, which the result can keep whatever becomes of the original."""
    out = np.empty(image.shape, kernel_dtype(image.dtype))
    for region, piece in scan(_with_region, image, stage="Reading"):
        out[region] = piece
    return out


def _with_region(block: Block, piece: Array) -> tuple[tuple[slice, ...], Array]:
    return block.region, piece


def _inside(image: Array, mask: Mask) -> Array:
    rule, array = resolve_mask(image, mask)
    array = _loaded(array) if is_lazy(array) else array
    inside = np.isfinite(image)

    def narrow(block: Block, piece: Array, mask_piece: Array | None) -> None:
        if (chosen := selected(rule, block.region, piece, mask_piece)) is not None:
            inside[block.region] &= chosen

    deque(scan(narrow, image, array, stage="Masking"), maxlen=0)
    return np.asarray(inside)


def _without_padding(other: Array) -> Array:
    """Registration fills what a scan did not cover with a constant, which is no evidence."""
    found = find_foreground(other)
    if np.isnan(found.background.padding):
        return other
    uncovered = (other == found.background.padding) & ~found.apply(other)
    return np.where(uncovered, np.float32(np.nan), other)


def _padding(volume: Array, inside: Array) -> float:
    """The constant that fills most of the image outside the mask, or NaN."""
    outside = _overview(volume)[_overview(inside) == 0]
    values, counts = np.unique(outside[::7], return_counts=True)
    return float(values[counts.argmax()]) if 2 * counts.max(initial=0) > counts.sum() else np.nan


def _overview(volume: Array) -> Array:
    return Lattice.over(volume.shape, (0, 1, 2)).sample(volume)


def _look_up(out: Array, grid: Grid, volume: Array, field: Field | None, table: Evidence) -> None:
    """Fill `out` with the table row of each corrected voxel in the grid."""

    def fill(block: Block, piece: Array, inside: Array) -> None:
        values = piece[inside]
        if field is not None:
            pairs = zip(block.region, grid.box, strict=True)
            region = tuple(slice(s.start + box.start, s.stop + box.start) for s, box in pairs)
            values = values / field.gain(region)[inside]
        out[block.region][inside] = table.rows(values)

    deque(scan(fill, volume[grid.box], grid.inside, stage="Weighing the voxels"), maxlen=0)
