"""The brain: folded cortex, deep nuclei, ventricles, brainstem and cerebellum, in its CSF."""

import numpy as np

from ..arrays import Array
from .canvas import Canvas, Tissue
from .solids import Grid, ellipsoid, mottle, tube, union, without

BRAIN_BOX = (-80, -114, -80), (80, 82, 88)
CORTEX_MM = 2.9
GYRUS_MM = 11.5

PETROUS_BONE = tube((17, -12, -43, 6), (38, -25, -41, 10), (60, -37, -44, 14))
BRAINSTEM = [
    *tube((17, -14, -2, 7), (10, -18, -14, 7.5), (5, -23, -26, 8)),
    *tube(
        (4, -26, -4, 7), (3, -28, -16, 7.5), (2, -32, -38, 8), (1, -39, -58, 7), (0, -44, -80, 5)
    ),
    ellipsoid((0, -25, -33), (16, 13, 14)),
    *tube((9, -29, -34, 8), (19, -46, -36, 7)),
]
LATERAL_VENTRICLE = [
    *tube((17, 29, 7, 2.6), (10, 23, 8, 4.6), (5, 12, 10, 6), (4, 2, 11, 4.5)),
    *tube(
        (16, 26, 11, 3), (9, 13, 17, 5.5), (7, -4, 20, 6.5), (11, -21, 22, 6.5), (21, -35, 19, 6)
    ),
    *tube((21, -35, 19, 6), (27, -44, 10, 6), (28, -55, 7, 2.8), (25, -68, 5, 0.6)),
    *tube((27, -43, 9, 5), (33, -32, -4, 1.3), (33, -14, -17, 0.6), (26, -6, -21, 0.8)),
]
MIDLINE_VENTRICLES = [
    ellipsoid((0, -12, 2), (2.3, 15, 11)),
    *tube((0, -24, 0, 1.4), (0, -31, -10, 1), (0, -38, -24, 1.6)),
    *tube((0, -38, -24, 2), (3.5, -43, -33, 4.2), (0, -45, -48, 1.5)),
    *tube((3, -43, -33, 4), (9, -47, -35, 1.2)),
]
CISTERNS = [
    *tube((0, -1, -21, 8), (5, -18, -20, 15), (2, -29, -11, 12.5), (0, -42, 1, 7)),
    *tube((0, -42, 2, 5), (0, -28, 9, 3)),
    *tube((8, 2, -19, 4), (26, 8, -18, 2.5), (40, 12, -13, 3)),
]
# No sulcus reaches the deep nuclei, the corpus callosum or its radiations.
UNFOLDED = [
    ellipsoid((14, -5, 4), (29, 35, 22)),
    ellipsoid((0, -6, 8), (26, 39, 23)),
    *tube((4, 27, 8, 7), (19, 35, 9, 5), (21, 47, 8, 1)),
    *tube((4, -37, 14, 7), (25, -46, 12, 9), (26, -72, 6, 2)),
]
THALAMUS = ellipsoid((11.5, -18, 7), (10, 16, 10.5), turn=0.22)
CAUDATE = [
    ellipsoid((14, 14, 7), (6, 10, 10), turn=-0.2),
    *tube((14, 10, 13, 5), (17, -6, 19, 3.6), (20, -24, 20, 1.6)),
]
PUTAMEN = [ellipsoid((27, 0, 4), (5.8, 17, 13), turn=0.25), ellipsoid((23, 5, 0), (5.5, 9, 9))]
HIPPOCAMPUS = tube((23, -3, -20, 7), (27, -18, -18, 5.5), (27, -33, -6, 4), (20, -39, 3, 2.5))


def cranial_cavity(grid: Grid) -> Array:
    """The inner surface of the skull."""
    vault = grid.distance(
        ellipsoid((0, -27, 13), (68, 75, 64)),
        ellipsoid((0, 10, 8), (58, 62, 57)),
        ellipsoid((5, -66, -2), (45, 35, 36)),
        blend=12,
        reach=26,
    )
    orbital_roof = grid.z + 25 - 8 * np.exp(-np.square((abs(grid.x) - 30) / 18))
    fossae = grid.distance(
        ellipsoid((39, -22, -12), (27, 46, 29)),
        ellipsoid((37, -1, -29), (21, 23, 20)),
        ellipsoid((14, -59, -32), (41, 34, 29)),
        *tube((0, -22, -22, 18), (0, -42, -68, 13), (0, -46, -95, 10)),
        blend=7,
        reach=26,
    )
    cavity = union(without(vault, orbital_roof, 7), fossae, 7)
    return without(cavity, grid.distance(*PETROUS_BONE, reach=30), 4)


def posterior_fossa(grid: Grid) -> Array:
    """The space under the tentorium and behind the petrous ridges."""
    side = abs(grid.x)
    tentorium = -29 + (9 + 25 * np.exp(-np.square((grid.y + 48) / 30))) * np.exp(-side / 32)
    return without(0.85 * (grid.z - tentorium), -0.85 * (grid.y + 14 + 0.55 * side), 6)


def paint_brain(canvas: Canvas, cavity: Array, rng: np.random.Generator) -> None:
    """Fill `cavity`, the `cranial_cavity` of the coarse grid."""
    canvas = canvas.within(*BRAIN_BOX)
    fossa = posterior_fossa(canvas.coarse)
    canvas.paint(Tissue.CSF, canvas.refined(cavity))
    _paint_cerebrum(canvas, cavity, fossa, rng)
    _paint_cerebellum(canvas, without(cavity + 1.6, -fossa - 0.4, 3), rng)

    canvas = canvas.within((-46, -76, -80), (46, 40, 36))
    grid = canvas.grid
    canvas.paint(Tissue.WHITE_MATTER, grid.distance(*BRAINSTEM, blend=2))
    thalamus, caudate = grid.distance(THALAMUS), grid.distance(*CAUDATE, blend=2)
    # The thalamus is full of fibres, so it lies between grey and white in any scan.
    white_share = canvas.intensities[Tissue.WHITE_MATTER] / canvas.intensities[Tissue.GREY_MATTER]
    canvas.paint(Tissue.GREY_MATTER, thalamus, 0.62 + 0.38 * white_share)
    nuclei = np.minimum(caudate, grid.distance(*PUTAMEN, *HIPPOCAMPUS, blend=2))
    canvas.paint(Tissue.GREY_MATTER, nuclei, 0.9 + 0.1 * white_share)
    lateral = grid.distance(*LATERAL_VENTRICLE, blend=1.5) + float(rng.uniform(-0.9, -0.3))
    septum = abs(grid.x) - 0.8
    lateral = without(lateral, np.minimum(np.minimum(caudate, thalamus), septum), 1.5)
    canvas.paint(Tissue.CSF, np.minimum(lateral, grid.distance(*MIDLINE_VENTRICLES, blend=1)))


def falx_gap(grid: Grid) -> Array:
    """How far a point is outside the corpus callosum and what it arches over, seen sideways."""
    arch = ellipsoid((0, -6, 7), (1e3, 41, 26))
    return arch.distance(grid.x, grid.y, grid.z)


def _sylvian_fissure(grid: Grid) -> tuple[Array, Array]:
    """Signed distances to the sheet over the insula and to the cleft that leads out from it."""
    side = abs(grid.x)
    insula = side - 42 + np.square(grid.y - 2) / 130 + np.square(grid.z) / 110
    insula += 1.1 * np.sin((grid.y - 0.6 * grid.z) / 2.6)
    cleft = 0.88 * (grid.z + 3 + 0.48 * grid.y + 2 * np.sin(grid.y / 5 + side / 9))
    return insula, cleft


def _paint_cerebrum(canvas: Canvas, cavity: Array, fossa: Array, rng: np.random.Generator) -> None:
    coarse = canvas.coarse.roughened(10, rng)
    gap = 1.6 + np.clip(coarse.z + 0.4 * coarse.y, 0, 70) / 45
    surface = without(cavity + gap, fossa - 0.3, 3)
    surface = without(surface, coarse.distance(*CISTERNS, blend=3, reach=30), 4)

    # Each fissure is a sheet, the distance past that sheet's end, and its half-width.
    insula, cleft = _sylvian_fissure(coarse)
    opercula = ellipsoid((0, -2, 2), (1e3, 25, 14)).distance(coarse.x, coarse.y, coarse.z)
    fissures = [
        (canvas.coarse.x, 2 - falx_gap(coarse), 0.9),
        (insula, opercula, 0.6),
        (cleft, np.maximum(-insula, -40 - coarse.y), 0.5),
    ]
    midline = np.hypot(canvas.coarse.x, np.maximum(fissures[0][1], 0))
    depth = -without(surface, midline, 6)
    sheets, wobble = _sulci(coarse, depth, rng), mottle(coarse.axes, 11, rng)
    deep = coarse.distance(*UNFOLDED, reach=14)
    floor = np.maximum(depth - 20 - 5 * mottle(coarse.axes, 18, rng), 5 - deep)

    pia, width = canvas.refined(surface), canvas.refined(0.35 * wobble)
    # Sulci gape at the surface and close as they go in.
    opening = canvas.refined(0.55 - np.clip(depth, 0, 16) / 24)
    for sheet, end, half_width in [*fissures, (sheets, floor, opening)]:
        across, beyond = canvas.refined(sheet), np.maximum(canvas.refined(end), 0)
        away = np.sqrt(across * across + beyond * beyond)
        pia = without(pia, away - width - half_width, 3.5)
    canvas.paint(Tissue.GREY_MATTER, pia)
    canvas.paint(Tissue.WHITE_MATTER, pia + CORTEX_MM - 0.5 * width)


def _sulci(grid: Grid, depth: Array, rng: np.random.Generator) -> Array:
    """The signed distance to a maze of sheets that stand at right angles to the surface.

    Waves of one length in random directions cancel along such a maze. Reading them where each
    point's normal meets a fixed depth makes the maze run inwards.
    """
    from scipy.ndimage import gaussian_filter

    inside = depth > -5
    normals = np.stack([slope[inside] for slope in np.gradient(gaussian_filter(depth, 2), 2)], 1)
    points = np.stack([place[inside] for place in (grid.z, grid.y, grid.x)], 1)
    points += np.where(points[:, 2:] > 0, 100, 0).astype(np.float32)
    points -= 0.85 * (depth[inside, None] - 8) * normals
    height = np.zeros(len(points), np.float32)
    for direction in rng.standard_normal((32, 3), np.float32):
        wave = direction * float(rng.uniform(0.85, 1.3) * np.pi / GYRUS_MM)
        height += np.sin(points @ (wave / np.linalg.norm(direction)) + float(rng.uniform(0, 7)))
    waves = np.zeros_like(depth)
    waves[inside] = height / 4
    steepness = sum(np.square(slope) for slope in np.gradient(waves, 2))
    return np.asarray(waves / np.sqrt(gaussian_filter(steepness, 1) + 0.004))


def _paint_cerebellum(canvas: Canvas, room: Array, rng: np.random.Generator) -> None:
    canvas = canvas.within((-64, -100, -68), (64, -22, 10))
    grid = canvas.grid
    side = abs(grid.x)
    clefts = grid.distance(
        *tube((0, -20, -10, 19), (0, -25, -34, 19), (0, -44, -66, 15)),
        ellipsoid((0, -84, -48), (3.5, 20, 26)),
        reach=8,
    )
    surface = without(canvas.refined(room), clefts, 4)
    # Folia fan out from the roof of the fourth ventricle and curve forwards at the sides.
    back, up = -46 - grid.y + np.square(side) / 170, grid.z + 34 + side / 14
    fan = 8 * np.arctan2(up, back) + 0.9 * mottle(grid.axes, 14, rng)
    fissure = abs(np.sin(fan)) * np.hypot(back, up) / 8
    core = grid.distance(ellipsoid((17, -53, -35), (13, 12, 7), turn=0.3), reach=20)
    pia = without(surface, fissure - 0.2 + 0.05 * np.maximum(-surface - 3, 0), 1)
    canvas.paint(Tissue.GREY_MATTER, pia)
    branches = abs(np.cos(fan)) * np.hypot(back, up) / 8 - 1.2 + core / 14
    canvas.paint(Tissue.WHITE_MATTER, np.maximum(union(core, branches, 2), surface + 3))
