"""Refine against N4 + Atropos on BrainWeb and IBSR: Dice inside the true mask, and time.

    python benchmarks/refine.py DATA

DATA holds `brainweb/` and `mr_ibsr/`. N4 + Atropos runs when antspyx is installed, once a scan.
"""

import argparse
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from timing import best_of, markdown_table

from napari_hetero import core, io

BRAINWEB = ("t1_pn3_rf20", "t1_pn7_rf20_stripped", "t2_pn3_rf20")
TOGETHER = (
    ("t1_pn3_rf20", "t2_pn3_rf20"),
    ("t1_pn3_rf20", "t2_pn3_rf20", "pd_pn3_rf20"),
    ("t1_pn7_rf20_stripped", "t2_pn3_rf20"),
)


def read(path):
    volume = io.read(path)
    return np.asarray(volume.data), np.linalg.norm(volume.affine[:3, :3], axis=0).tolist()


def dice(labels, truth, name):
    """CSF, grey and white matter in %. Labels run dark to bright, so T2 has them reversed."""
    order = (3, 2, 1) if name.startswith("t2") else (1, 2, 3)
    pairs = [(labels == label, truth == tissue) for tissue, label in enumerate(order, 1)]
    return np.array([200 * np.sum(a & b) / (a.sum() + b.sum()) for a, b in pairs])


def n4_atropos(image, mask, spacing):
    import ants

    scan, inside = (ants.from_numpy(a.T.astype("f4"), spacing=spacing[::-1]) for a in (image, mask))
    start = time.perf_counter()
    corrected = ants.n4_bias_field_correction(scan, mask=inside)
    found = ants.atropos(a=corrected, x=inside, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
    return found["segmentation"].numpy().T, time.perf_counter() - start


def compare(name, path, truth, mask, with_peer):
    """Dice by method, and the seconds of Refine and of the peer."""
    image, spacing = read(path)
    model = core.learn(image, mask=mask)
    refine = partial(core.refine, image, 3, mask=mask, spacing=spacing)
    labels = {
        "k-means": core.cluster(model, 3, method="kmeans").apply(image, mask=mask),
        "ISDClstr": core.cluster(model, 3).apply(image, mask=mask),
        "Refine": refine().labels,
    }
    seconds = [best_of(refine, 3)]
    if with_peer:
        labels["N4 + Atropos"], peer_seconds = n4_atropos(image, mask, spacing)
        seconds.append(peer_seconds)
    return {method: dice(found, truth, name) for method, found in labels.items()}, seconds


def show(results, summary, tissues):
    methods = list(next(iter(results.values()))[0])
    rows = [
        [name, *map(slashed, scores.values()), timed(*seconds)]
        for name, (scores, seconds) in results.items()
    ]
    means = (np.mean([s[method][tissues] for s, _ in results.values()]) for method in methods)
    rows.append([summary, *(f"{mean:.1f}" for mean in means), ""])
    print(markdown_table(["Image", *methods, "Seconds"], rows), end="\n\n", flush=True)


def slashed(scores):
    return " / ".join(f"{score:.1f}" for score in scores)


def timed(ours, peer=None):
    return f"{ours:.2f}" if peer is None else f"{ours:.2f} against {peer:.0f} ({peer / ours:.0f}×)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with_peer = find_spec("ants") is not None
    if not with_peer:
        print("antspyx is not installed, so N4 + Atropos is left out.\n")

    def brainweb(name):
        return data / "brainweb" / f"{name}.nii.gz"

    mask = read(brainweb("brain_mask"))[0] > 0
    truth = read(brainweb("labels_crisp"))[0] * mask
    results = {name: compare(name, brainweb(name), truth, mask, with_peer) for name in BRAINWEB}
    show(results, "Mean", slice(None))

    rows = []
    for names in TOGETHER:
        image, *others = (read(brainweb(name))[0] for name in names)
        scores = dice(core.refine(image, 3, mask=mask, others=others).labels, truth, names[0])
        alone = max(results[name][0]["Refine"].mean() for name in names if name in results)
        rows.append([" + ".join(names), slashed(scores), f"{scores.mean():.1f}", f"{alone:.1f}"])
    print(markdown_table(["Contrasts", "Refine", "Mean", "Best alone"], rows), end="\n\n")

    results = {}
    for labelled in sorted((data / "mr_ibsr").glob("*_seg.nii.gz")):
        name, truth = labelled.name.removesuffix("_seg.nii.gz"), read(labelled)[0]
        scan = labelled.with_name(f"{name}.nii.gz")
        results[name] = compare(name, scan, truth, truth > 0, with_peer)
    show(results, "Mean of GM and WM", slice(1, None))


if __name__ == "__main__":
    main()
