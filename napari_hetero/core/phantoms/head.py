"""Everything around the brain: scalp, skull, orbits, sinuses, ears and the top of the neck."""

import numpy as np

from ..arrays import Array
from .brain import BRAIN_BOX, PETROUS_BONE, falx_gap, paint_brain, posterior_fossa
from .canvas import Canvas, Tissue
from .solids import ellipsoid, mottle, tube, union, without

FACE_AND_NECK = [
    ellipsoid((0, 27, -52), (63, 51, 62)),
    ellipsoid((0, -38, -62), (70, 69, 66)),
    ellipsoid((50, 6, -30), (24, 46, 46)),
    *tube((0, 72, -14, 9), (34, 63, -14, 10)),
]
NOSE = [*tube((0, 76, -28, 6), (0, 88, -60, 7)), *tube((0, 71, -36, 10), (6, 78, -66, 12))]
SKULL_BASE = [
    *PETROUS_BONE,
    ellipsoid((53, -40, -47), (10, 16, 19)),
    *tube((3, 8, -39, 15), (2, -10, -46, 10), (3, -24, -64, 6)),
    *tube((14, -30, -67, 6), (17, -42, -66, 6)),
    *tube((0, 72, -12, 8), (27, 64, -13, 6), (47, 54, -21, 4.5)),
    ellipsoid((0, -97, -24), (14, 9, 10)),
]
FACIAL_BONES = [
    *tube((48, 56, -21, 4.5), (52, 52, -36, 4.2), (50, 51, -54, 7), (38, 58, -62, 4)),
    *tube((52, 48, -53, 5), (63, 28, -51, 2.6), (66, 8, -49, 2.4), (62, -8, -46, 4)),
    *tube((50, 51, -34, 3), (39, 31, -32, 4.5)),
    ellipsoid((6, 75, -36), (1.8, 9, 17), turn=0.6),
    ellipsoid((14, 65, -62), (2.2, 9, 22), turn=0.4),
    ellipsoid((51, -9, -58), (9, 4.5, 7)),
    ellipsoid((49, 2, -80), (3, 15, 18), turn=0.2),
    ellipsoid((19, 13, -62), (2, 10, 20), turn=0.5),
]
ORBIT = tube((33, 56, -36, 18), (27, 40, -33, 14), (16, 16, -27, 3))
EYE_MUSCLES = [
    *tube((32, 50, -35, 2), (24, 34, -32, 1.9), (14, 12, -26, 1.9)),
    *tube((21.5, 60, -36, 1), (17, 42, -34, 2.2), (15, 20, -29, 1)),
    *tube((44.5, 58, -36, 1), (37, 39, -34, 2.2), (19, 19, -29, 1)),
    *tube((32, 58, -23, 1.2), (26, 40, -23, 2.4), (17, 20, -26, 1)),
    *tube((32, 58, -49, 1.2), (26, 40, -43, 2.4), (17, 20, -30, 1)),
]
GLOBE = ellipsoid((33, 61, -36), (12, 12, 12))
LENS = ellipsoid((33, 69, -36), (4.5, 2, 4.5))
SINUSES = [
    ellipsoid((26, 42, -67), (13, 18, 17), turn=-0.35),
    ellipsoid((7, 8, -38), (7.5, 12, 8.5)),
    ellipsoid((10, 73, -12), (10, 3.4, 8), turn=1.0),
]
NASAL_CAVITY = [
    ellipsoid((3, 44, -64), (11, 35, 28)),
    ellipsoid((2, 46, -42), (3.5, 28, 15)),
    *tube((4, 70, -54, 4), (6, 86, -66, 3)),
]
TURBINATES = [ellipsoid((8, 42, -69), (4.5, 26, 8)), ellipsoid((6.5, 42, -54), (3, 22, 10))]
AIRWAYS = [
    ellipsoid((0, 6, -70), (13, 11, 14)),
    *tube((40, -21, -43, 3), (58, -22, -45, 3), (74, -22, -45, 3.6), (84, -22, -45, 8)),
]
AIR_CELLS = [
    ellipsoid((8, 42, -38), (6.5, 25, 13)),
    ellipsoid((54, -38, -46), (9, 13, 16)),
    ellipsoid((47, -30, -41), (9, 6, 6), turn=0.6),
]
CALCIFICATIONS = [
    ellipsoid((0, -32, 4), (1.6, 2, 1.8)),
    ellipsoid((26, -41, 11), (1.3, 2.4, 2.6), 0.4),
]


def paint_head(canvas: Canvas, cavity: Array, rng: np.random.Generator) -> None:
    """Paint the whole head around `cavity`, the `cranial_cavity` of the coarse grid."""
    brain_rng, rng = rng.spawn(2)
    canvas = canvas.within((-96, -126, -80), (96, 103, 99))
    coarse = canvas.coarse
    side = abs(coarse.x)
    temple = np.exp(-np.square((side - 68) / 22) - np.square((coarse.z + 8) / 30))
    thickness = (6.6 + 0.6 * mottle(coarse.axes, 12, rng)) * (1 - 0.55 * temple)
    thickness *= np.interp(coarse.z, (-40, -10), (0.5, 1)).astype(np.float32)
    skull = union(cavity - thickness, coarse.distance(*SKULL_BASE, blend=3, reach=16), 6)
    skin = union(cavity - 13, coarse.distance(*FACE_AND_NECK, blend=8, reach=12), 10)
    skin = union(skin, skull - 5, 3)
    skin = without(skin, coarse.distance(ellipsoid((30, 86, -34), (20, 11, 12)), reach=30), 7)
    skin = union(skin, coarse.distance(*NOSE, blend=3, reach=8), 5)
    _paint_soft_tissue(canvas, skin, skull, rng)

    outer, inner = canvas.refined(skull), canvas.refined(cavity)
    grain = mottle(canvas.grid.axes, 3.5, rng)
    density = 1 + 0.05 * grain
    canvas.paint(Tissue.CORTICAL_BONE, outer, density)
    marrow = without(outer + 2.1, inner - 1.7, 1) + 0.25 * grain
    canvas.paint(Tissue.CANCELLOUS_BONE, marrow, 1 + 0.22 * grain)
    _paint_face(canvas, skin, cavity, rng)
    paint_brain(canvas, cavity, brain_rng)
    _paint_dura(canvas, cavity)


def _paint_soft_tissue(canvas: Canvas, skin: Array, skull: Array, rng: np.random.Generator) -> None:
    coarse = canvas.coarse
    surface = canvas.refined(skin)
    canvas.paint(Tissue.MUSCLE, surface)
    canvas.paint(Tissue.FAT, surface + 2.1)
    fat = np.interp(coarse.z, (-70, -10), (10, 5)).astype(np.float32)
    fat *= 1 + 0.1 * mottle(coarse.axes, 16, rng)
    canvas.paint(Tissue.MUSCLE, canvas.refined(np.minimum(skin + fat, skull - 1)))

    # Muscles run lengthwise and in pairs, with planes of fat between them.
    neck = canvas.within((-96, -126, -80), (96, 70, -18))
    z, y, x = coarse.axes
    planes = mottle((z / 3, y, x), 15, rng)
    planes = neck.refined(planes + planes[..., ::-1])
    closing = np.maximum(neck.grid.z + 45, 0) / 12
    neck.paint(Tissue.FAT, np.maximum(4 * abs(planes) - 1.2 + closing, neck.refined(skin) + 3))


def _paint_face(canvas: Canvas, skin: Array, cavity: Array, rng: np.random.Generator) -> None:
    canvas = canvas.within((-96, -62, -80), (96, 103, 2))
    grid = canvas.grid
    surface, brain = canvas.refined(skin), canvas.refined(cavity)
    side, grain = abs(grid.x), mottle(grid.axes, 3.2, rng)

    rim = grid.distance(ellipsoid((0, -27, -42), (1e3, 16, 27)), reach=8)
    flare = side - 77 + 0.45 * (grid.y + 22) - 0.08 * (grid.z + 42) + 0.5 * np.maximum(rim + 5, 0)
    root = grid.distance(ellipsoid((73, -23, -44), (7, 11, 15)))
    canvas.paint(Tissue.MUSCLE, union(without(abs(flare) - 2.2, -rim, 2), root, 2), 0.7)

    orbit, sinuses = grid.distance(*ORBIT), grid.distance(*SINUSES) + 0.2 * grain
    nasal, cells = grid.distance(*NASAL_CAVITY), grid.distance(*AIR_CELLS)
    orbital_wall = np.maximum(orbit - 1.2, grid.y - 72 + 0.38 * side)
    walls = np.minimum(np.minimum(sinuses, cells), np.maximum(nasal, grid.y - 68)) - 1.2
    canvas.paint(
        Tissue.CORTICAL_BONE, np.maximum(np.minimum(walls, orbital_wall), surface + 3), 0.6
    )
    bones = np.maximum(grid.distance(*FACIAL_BONES, blend=2), surface + 2.5)
    canvas.paint(Tissue.CORTICAL_BONE, bones, 0.9)
    canvas.paint(Tissue.CANCELLOUS_BONE, bones + 2, 0.8 + 0.2 * grain)

    canvas.paint(Tissue.FAT, np.maximum(orbit, surface + 2.5))
    globe = grid.distance(GLOBE)
    canvas.paint(Tissue.MUSCLE, np.minimum(grid.distance(*EYE_MUSCLES), globe - 0.6), 1.15)
    canvas.paint(Tissue.EYE, globe + 0.8)
    canvas.paint(Tissue.EYE, grid.distance(LENS), 8)

    canvas.paint(Tissue.MUSCLE, without(nasal, orbit - 1), 0.9)
    passages = without(nasal + 1.2, np.minimum(grid.distance(*TURBINATES), side - 1.7), 1)
    honeycomb = np.maximum(cells, 0.55 - 1.8 * abs(grain))
    air = np.minimum(np.minimum(passages + 0.25 * grain, honeycomb), without(sinuses, side - 0.6))
    air = np.minimum(air, grid.distance(*AIRWAYS))
    canvas.paint(Tissue.AIR, without(air, np.minimum(np.minimum(orbit, brain) - 1, -surface + 0.5)))


def _paint_dura(canvas: Canvas, cavity: Array) -> None:
    """The falx, widening into the sagittal sinus, and the usual specks of calcium."""
    canvas = canvas.within(*BRAIN_BOX)
    midline = canvas.within((-14, -114, -40), (14, 82, 88))
    grid, inner = midline.grid, midline.refined(cavity)
    free_edge = 11 + 0.15 * grid.y - falx_gap(grid)
    falx = abs(grid.x) - 0.5 - 0.6 * np.maximum(inner + 5.5 - grid.y / 35, 0)
    limits = [falx, inner, free_edge, -posterior_fossa(grid), np.minimum(grid.y + 40, -grid.z - 8)]
    midline.paint(Tissue.DURA, np.maximum.reduce(limits))
    centre = canvas.within((-36, -52, -6), (36, -24, 22))
    centre.paint(Tissue.CANCELLOUS_BONE, centre.grid.distance(*CALCIFICATIONS), 0.18)
