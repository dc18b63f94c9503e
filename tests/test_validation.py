"""The paper's main findings, on real images. docs/validation.md has the full results."""

import numpy as np
import pytest

from napari_hetero import core, io

GREY, WHITE = 2, 3


@pytest.fixture(scope="module")
def t2_dice(data):
    image = io.read(data / "brainweb/t2_pn3_debiased_brain.nii.gz").data
    labels = io.read(data / "brainweb/labels_crisp.nii.gz").data
    truth = np.where(labels <= WHITE, labels, 0)
    model = core.learn(image, mask=truth > 0)
    return {
        (method, tissue): 100 * score
        for method in ("isd", "kmeans")
        for tissue, (_, score) in core.dice(
            core.cluster(model, 3, method=method).apply(image, mask=truth > 0), truth
        ).items()
    }


@pytest.mark.parametrize(("tissue", "least"), [(GREY, 88), (WHITE, 90)])
def test_isdclstr_finds_grey_and_white_matter_on_t2(t2_dice, tissue, least):
    assert t2_dice["isd", tissue] >= least


@pytest.mark.parametrize("tissue", [GREY, WHITE])
def test_isdclstr_leads_kmeans_by_five_points_on_t2(t2_dice, tissue):
    assert t2_dice["isd", tissue] >= t2_dice["kmeans", tissue] + 5


def test_the_default_transform_makes_organ_edges_easier_to_find(data):
    image = io.read(data / "ct/abdomen_totalseg_ct.nii.gz").data
    organs = io.read(data / "ct/abdomen_totalseg_labels.nii.gz").data
    enhanced = core.contrast(core.learn(image)).apply(image)
    assert core.edge_roc(enhanced, organs).area >= core.edge_roc(image, organs).area + 0.05
