"""Rerun the experiments of Joris et al. (2018) and print the tables of docs/validation.md.

python benchmarks/validation.py DATA_FOLDER [--update]
"""

import argparse
import re
from pathlib import Path

import numpy as np
from skimage.exposure import equalize_hist
from timing import markdown_table

from napari_hetero import core, io
from napari_hetero.core.parameters import CLUSTER_METHOD, OPERATOR, QUANTISE_METHOD

PAGE = Path(__file__).resolve().parents[1] / "docs" / "validation.md"
TISSUES = {1: "CSF", 2: "GM", 3: "WM"}
LEVELS = range(2, 121)
SHOWN_LEVELS = (2, 4, 8, 11, 16, 32, 64, 120)
# BrainWeb gives noise as a percentage of the brightest tissue: on T1, white matter at 150.
T1_WHITE_MATTER = 150

# The paper's tables 2 and 3: Dice of CSF, GM and WM at each noise level.
PAPER_DICE = {
    ("T1", 0): {"kmeans": (89.1, 90.1, 93.2), "isd": (88.0, 88.3, 90.8)},
    ("T1", 1): {"kmeans": (89.0, 89.9, 92.9), "isd": (87.9, 89.0, 92.8)},
    ("T1", 2): {"kmeans": (88.6, 88.4, 91.2), "isd": (86.8, 87.0, 91.1)},
    ("T1", 3): {"kmeans": (88.1, 87.3, 90.4), "isd": (86.9, 86.4, 90.5)},
    ("T1", 4): {"kmeans": (87.2, 84.5, 87.6), "isd": (85.2, 83.1, 87.8)},
    ("T1", 5): {"kmeans": (85.3, 81.4, 84.7), "isd": (82.6, 78.9, 84.7)},
    ("T1", 6): {"kmeans": (83.6, 77.5, 81.2), "isd": (81.0, 74.9, 81.2)},
    ("T2", 3): {"kmeans": (66.0, 32.9, 82.0), "isd": (88.0, 84.2, 86.2)},
    ("T2", 4): {"kmeans": (77.0, 66.4, 85.0), "isd": (84.1, 80.3, 86.1)},
    ("T2", 5): {"kmeans": (76.2, 65.9, 84.8), "isd": (80.7, 76.9, 85.9)},
    ("T2", 6): {"kmeans": (75.1, 65.2, 84.3), "isd": (77.6, 73.7, 85.5)},
}
# Its section III-B: the spread of NMSE as a multiple of HCQ's.
PAPER_SPREAD = {"T1": {"uniform": 1.7, "quantile": 92}, "T2": {"uniform": 7.22, "quantile": 123}}


def read(path):
    return np.squeeze(io.read(path, lazy=False).data)


def with_rician_noise(image, sigma, rng):
    if not sigma:
        return image
    real, imaginary = rng.normal(0, sigma, (2, *image.shape))
    return np.hypot(image + real, imaginary).astype(np.float32)


def brainweb(folder):
    """The true tissues, and the brain voxels of each (weighting, noise in %)."""
    labels = read(folder / "labels_crisp.nii.gz")
    t1, t2 = read(folder / "t1_pn0_rf0.nii.gz"), read(folder / "t2_pn3_debiased_brain.nii.gz")
    # The T2 already has 3% of noise. Its background is Rayleigh, whose median gives the size.
    background = read(folder / "t2_pn3_rf20.nii.gz")[labels == 0]
    t2_percent = np.median(background) / np.sqrt(np.log(4)) / 3
    rng = np.random.default_rng(0)
    images = {
        (weighting, percent): with_rician_noise(t1, percent * T1_WHITE_MATTER / 100, rng)
        if weighting == "T1"
        else with_rician_noise(t2, t2_percent * np.sqrt(percent**2 - 3**2), rng)
        for weighting, percent in PAPER_DICE
    }
    return np.where(labels <= 3, labels, 0), images


def dice_scores(image, truth):
    """Each method's Dice in % for CSF, GM and WM, classifying the voxels that `truth` labels."""
    brain = truth > 0
    model = core.learn(image, mask=brain)
    scores = {}
    for method in CLUSTER_METHOD.choices:
        matches = core.dice(core.cluster(model, 3, method=method).apply(image, mask=brain), truth)
        scores[method] = [100 * matches[tissue][1] for tissue in TISSUES]
    return scores


def triple(scores):
    return " / ".join(f"{score:.1f}" for score in scores)


def brainweb_dice_table(truth, images):
    rows = []
    for (weighting, percent), image in images.items():
        sources = (dice_scores(image, truth), PAPER_DICE[weighting, percent])
        cells = [triple(source[method]) for source in sources for method in ("kmeans", "isd")]
        rows.append([f"{weighting}, {percent}%", *cells])
    header = ["Image, noise", "k-means", "ISDClstr", "Paper: k-means", "Paper: ISDClstr"]
    return markdown_table(header, rows)


def ibsr_dice_table(folder):
    scores = {
        path.name.removesuffix("_seg.nii.gz"): dice_scores(
            read(path.with_name(path.name.replace("_seg", ""))), read(path)
        )
        for path in sorted(folder.glob("*_seg.nii.gz"))
    }
    methods = ("kmeans", "isd")
    scores["Mean"] = {m: np.mean([scan[m] for scan in scores.values()], axis=0) for m in methods}
    rows = [[name, *(triple(scan[m]) for m in methods)] for name, scan in scores.items()]
    return markdown_table(["Scan", "k-means", "ISDClstr"], rows)


def quantiser_curves(model, values, measure):
    """`measure` of the quantised `values`, for each method at each of `LEVELS`."""
    return {
        method: np.array([measure(core.quantise(model, n, method).apply(values)) for n in LEVELS])
        for method in QUANTISE_METHOD.choices
    }


def mse_table(image, mask):
    values, counts = np.unique(image[mask], return_counts=True)
    errors = quantiser_curves(
        core.learn(image, mask=mask),
        values,
        lambda result: np.average((result - values) ** 2, weights=counts),
    )
    rows = [
        [
            name,
            *(f"{errors[method][LEVELS.index(levels)]:,.0f}" for levels in SHOWN_LEVELS),
            "" if method == "hcq" else f"{(errors['hcq'] < errors[method]).sum()} of {len(LEVELS)}",
        ]
        for method, name in QUANTISE_METHOD.choices.items()
    ]
    return markdown_table(["Levels", *map(str, SHOWN_LEVELS), "HCQ is lower at"], rows)


def nmse_spreads(image, truth):
    """Each quantiser's spread of NMSE across the tissues."""
    brain = truth > 0
    values, tissues = image[brain].astype(float), truth[brain].astype(np.intp)

    def by_tissue(terms):
        return np.bincount(tissues, terms)[1:]

    sums = by_tissue(None), by_tissue(values), by_tissue(values**2)
    return quantiser_curves(
        core.learn(image, mask=brain),
        values,
        lambda result: np.std(core.nmse_from_sums(by_tissue((result - values) ** 2), *sums)),
    )


def spread_table(truth, images):
    rows = []
    for weighting, paper in PAPER_SPREAD.items():
        runs = [nmse_spreads(image, truth) for key, image in images.items() if key[0] == weighting]
        spread = {method: np.mean([run[method] for run in runs], axis=0) for method in runs[0]}
        for method, name in QUANTISE_METHOD.choices.items():
            ratios = spread[method] / spread["hcq"]
            figures = (spread[method].mean(), spread[method].mean() / spread["hcq"].mean())
            cells = [f"{figure:.3g}" for figure in (*figures, ratios.mean())]
            rows.append([weighting, name, *cells, paper.get(method, "")])
    header = ["Image", "Quantiser", "Mean spread", "Ratio of means", "Mean ratio", "Paper"]
    return markdown_table(header, rows)


def edge_table(image, organs):
    versions = {
        "Original": image,
        "Default transform": core.contrast(core.learn(image)).apply(image),
        "Transform learned with no mask": core.contrast(core.learn(image, mask=None)).apply(image),
        "Histogram equalisation": equalize_hist(image),
        "Soft-tissue window, −160 to 240 HU": image.clip(-160, 240),
    }
    rows = [
        [name, *(f"{core.edge_roc(v, organs, operator=o).area:.3f}" for o in OPERATOR.choices)]
        for name, v in versions.items()
    ]
    return markdown_table(["Image", *OPERATOR.choices.values()], rows)


def tables(data):
    truth, images = brainweb(data / "brainweb")
    yield "Dice on BrainWeb (CSF / GM / WM)", brainweb_dice_table(truth, images)
    yield "Dice on IBSR (CSF / GM / WM)", ibsr_dice_table(data / "mr_ibsr")
    head = read(data / "ct/head_ge_dicom")
    yield "MSE on head CT, whole image (HU²)", mse_table(head, np.ones(head.shape, bool))
    yield "MSE on head CT, foreground (HU²)", mse_table(head, core.foreground(head))
    yield "Spread of NMSE across tissues", spread_table(truth, images)
    abdomen = (read(data / f"ct/abdomen_totalseg_{part}.nii.gz") for part in ("ct", "labels"))
    yield "Area under the edge ROC curve", edge_table(*abdomen)


def update_page(new_tables):
    """Put each table in place of the one under its heading."""
    page = PAGE.read_text("utf-8")
    for title, table in new_tables.items():
        page = re.sub(rf"(?<=# {re.escape(title)}\n\n)(\|.*\n)*", f"{table}\n", page)
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/validation.md describes")
    parser.add_argument("--update", action="store_true", help="also write the tables to that page")
    arguments = parser.parse_args()
    try:
        results = dict(tables(arguments.data))
    except core.InputError as error:
        parser.exit(1, f"{error}\n")
    print(*(f"### {title}\n\n{table}" for title, table in results.items()), sep="\n\n")
    if arguments.update:
        update_page(results)
