"""The commands give what the Python calls give, on the input's grid."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from napari_hetero import core, io
from tests.cli.helpers import flickering, rows, save, scan, voxels
from tests.io.making import SAVED, dicom_series

IMAGE = scan()


def reoriented(path, codes):
    image, ornt = nib.load(path), nib.orientations
    change = ornt.ornt_transform(ornt.io_orientation(image.affine), ornt.axcodes2ornt(codes))
    return image.as_reoriented(change)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("enhance", lambda m: core.contrast(m).apply(IMAGE)),
        ("enhance --strength .5 --trim 0", lambda m: core.contrast(m, 0.5, trim=0).apply(IMAGE)),
        ("enhance --curve equalise", lambda m: core.contrast(m, curve="equalise").apply(IMAGE)),
        ("enhance --keep-dtype", lambda m: core.contrast(m).apply(IMAGE, dtype=np.int16)),
        (
            "enhance --mask none --bins 50 --spread mad --threads 1",
            lambda _: core.contrast(core.learn(IMAGE, None, bins=50, spread="mad")).apply(IMAGE),
        ),
        *(
            (
                f"quantise --levels 5 --method {n}",
                lambda m, n=n: core.quantise(m, 5, n).apply(IMAGE),
            )
            for n in ("hcq", "uniform", "quantile", "optimal")
        ),
        ("quantise --labels", lambda m: core.quantise(m).labels.apply(IMAGE)),
        ("cluster -k 3", lambda m: core.cluster(m, 3).apply(IMAGE)),
        ("cluster --method kmeans", lambda m: core.cluster(m, 4, "kmeans").apply(IMAGE)),
        ("cluster --mask none --boundaries 99,450", lambda _: np.digitize(IMAGE, [99, 450]) + 1),
        (
            "cluster --mask none --boundaries=-5,450 --boundary-labels 1,2,1",
            lambda _: np.array([1, 2, 1], np.uint8)[np.digitize(IMAGE, [-5, 450])],
        ),
        ("cluster -k 3 --refine", lambda _: core.refine(IMAGE, 3, spacing=(2.5, 1.5, 1)).labels),
        ("align", lambda _: core.align_sections(IMAGE).apply(IMAGE)),
        (
            "align --axis 1 --method chain --reference 20 --exclude 3,4",
            lambda _: core.align_sections(
                IMAGE, axis=1, method="chain", reference=20, exclude=[3, 4]
            ).apply(IMAGE),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_command_equals_the_python_call(run, line, expected):
    run(f"{line} in.nii.gz -o out.nii")
    assert_array_equal(voxels("out.nii"), expected(core.learn(IMAGE)))


def test_match_undoes_a_change_of_scale(run):
    save("later.nrrd", (scan(1, (9, 50, 44)) * 1.5 + 40).astype(np.int16))
    run("match later.nrrd --reference in.nii.gz -o out.nii")
    later = voxels("later.nrrd")
    assert_array_equal(voxels("out.nii"), core.match_histogram(later, IMAGE).apply(later))
    assert_allclose(voxels("out.nii")[later > 1200].mean(), 900, rtol=0.02)


@pytest.mark.parametrize("source", SAVED)
def test_every_format_goes_to_every_format(run, source):
    save(f"from{source}", IMAGE)
    expected = core.cluster(core.learn(IMAGE), 3).apply(IMAGE)
    for target in SAVED:
        run(f"cluster from{source} -k 3 -o to{target}")
        assert_array_equal(voxels(f"to{target}"), expected)
        assert_allclose(io.read(f"to{target}").affine, io.read("in.nii.gz").affine, atol=1e-5)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize("codes", ["LPS", "ASL"])
def test_itk_finds_each_label_on_its_voxel(run, codes, suffix):
    image = reoriented("in.nii.gz", codes)
    turn = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.3, 0.1, 0))
    nib.save(nib.Nifti1Image(np.asarray(image.dataobj), turn @ image.affine), "oblique.nii")
    run(f"cluster oblique.nii -o out{suffix} --mask none --boundaries 450")
    source, labels = sitk.ReadImage("oblique.nii"), sitk.ReadImage(f"out{suffix}")
    for getter in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert_allclose(getattr(labels, getter)(), getattr(source, getter)(), atol=1e-4)
    assert_array_equal(sitk.GetArrayFromImage(labels), 1 + (sitk.GetArrayFromImage(source) >= 450))


@pytest.mark.parametrize("command", ["cluster", "enhance", "align", "match --reference in.nii.gz"])
def test_a_mask_in_another_axis_order_is_lined_up(run, command):
    mask = np.zeros(IMAGE.shape, np.uint8)
    mask[1:, 5:25, 12:] = 7
    nib.save(reoriented(save("mask.nii", mask), "PIR"), "turned.nii")
    run(f"{command} in.nii.gz --mask mask.nii -o plain.nii")
    run(f"{command} in.nii.gz --mask turned.nii -o out.nii")
    assert_array_equal(voxels("out.nii"), voxels("plain.nii"))
    if command == "cluster":
        assert_array_equal(voxels("out.nii") > 0, mask > 0)


@pytest.mark.parametrize("more", ["", "--refine"])
def test_the_table_measures_the_saved_labels(run, more):
    run(f"cluster in.nii.gz -k 3 -o out.nii --table out.csv {more}")
    labels, table = voxels("out.nii"), rows("out.csv")
    assert [row["label"] for row in table] == ["1", "2", "3"]
    for label, row in enumerate(table, 1):
        own = IMAGE[labels == label]
        found = [float(row[name]) for name in ("lowest", "highest", "voxels", "mL", "mean", "sd")]
        expected = own.min(), own.max(), own.size, own.size * 3.75e-3, own.mean(), own.std()
        assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("width", [36, 3])
@pytest.mark.parametrize("mask", ["auto", "none", "mask.nii"])
def test_a_time_series_shares_one_model_and_has_rows_for_each_frame(run, width, mask):
    series = np.stack([scan(1), scan(2) + 30])[..., 18 - width // 2 :][..., :width]
    save("series.nii", series)
    inside = voxels(save("mask.nii", (series[0] > 200).astype(np.uint8)))
    run(f"cluster series.nii -k 3 -o out.nii --table out.csv --mask {mask}")
    chosen = {"auto": core.foreground(series, channel_axis=0), "none": None}.get(mask, inside)
    label_map = core.cluster(core.learn(series, chosen, channel_axis=0), 3)
    labels = voxels("out.nii")
    assert_array_equal(labels, label_map.label_of(series) * (1 if chosen is None else chosen))
    counts = [int(row["voxels"]) for row in rows("out.csv")]
    assert counts == [(frame == label).sum() for frame in labels for label in (1, 2, 3)]


@pytest.mark.parametrize("suffix", [".tif", ".ome.zarr"])
def test_colour_is_kept_by_align_and_match_and_becomes_grey_otherwise(run, suffix):
    colour = np.stack([flickering(seed) for seed in range(3)], axis=-1)
    save(f"rgb{suffix}", colour, rgb=True)
    grey = core.luminance(colour)
    run(f"align rgb{suffix} -o aligned.tif")
    assert_array_equal(voxels("aligned.tif"), core.align_sections(colour).apply(colour))
    run(f"match rgb{suffix} --reference aligned.tif -o matched.tif")
    assert voxels("matched.tif").shape == colour.shape
    run(f"enhance rgb{suffix} -o enhanced.tif")
    assert_array_equal(voxels("enhanced.tif"), core.contrast(core.learn(grey)).apply(grey))


def test_a_picture_stays_two_dimensional_and_has_no_millilitres(run):
    picture = flickering(shape=(1, 80, 70))[0]
    Image.fromarray(picture).save("flat.png")
    run("cluster flat.png -k 3 -o out.tif --table out.csv")
    with Image.open("out.tif") as saved:
        assert_array_equal(saved, core.cluster(core.learn(picture), 3).apply(picture))
    assert {row["mL"] for row in rows("out.csv")} == {""}


def test_nan_stays_nan_and_gets_no_label(run):
    image = IMAGE.astype(np.float32)
    image[3, 15:20] = np.nan
    save("holes.nii", image)
    for command in ("enhance", "quantise", "align", "match --reference in.nii.gz"):
        run(f"{command} holes.nii -o out.nii --overwrite")
        assert_array_equal(np.isnan(voxels("out.nii")), np.isnan(image))
    run("cluster holes.nii -o labels.nii --mask none")
    assert_array_equal(voxels("labels.nii") == 0, np.isnan(image))


@pytest.mark.parametrize("mask", ["auto", "none"])
def test_the_padding_of_unequal_sections_is_left_out(run, mask):
    Path("sections").mkdir()
    for number, section in enumerate(flickering() + 1):
        Image.fromarray(section[: 40 - number % 3 * 6]).save(f"sections/s{number + 1}.png")
    volume = io.read("sections")
    run(f"cluster sections -o labels.tif --mask {mask}")
    assert not voxels("labels.tif")[~volume.valid].any()
    run(f"match sections -o matched.tif --reference in.nii.gz --mask {mask}")
    assert_array_equal(voxels("matched.tif")[~volume.valid], volume.data[~volume.valid])
    run(f"align sections -o out.tif --corrections out.csv --save-maps maps.json --mask {mask}")
    assert_array_equal(voxels("out.tif")[~volume.valid], volume.data[~volume.valid])
    assert "s12.png" in rows("out.csv")[-1].values()
    run("align sections -o again.tif --maps maps.json")
    assert_array_equal(voxels("again.tif"), voxels("out.tif"))


def test_one_of_several_series_is_chosen(run, refused):
    dicom_series(Path("study"), IMAGE)
    names = [f"b{n}" for n in range(12)]
    dicom_series(Path("study"), IMAGE + 70, names=names, SeriesInstanceUID="1.2.4", SeriesNumber=5)
    refused("enhance study -o out.nii", "--series")
    refused("match in.nii.gz --reference study -o out.nii", "--reference-series")
    refused("enhance in.nii.gz --mask study -o out.nii", "several images")
    second = io.list_series("study")[1].selector
    run(f"cluster study --series {second} --mask none --boundaries 450 -o out.nii --table out.csv")
    assert int(rows("out.csv")[1]["voxels"]) == (IMAGE + 70 >= 450).sum()
    said = run(f"match in.nii.gz --reference study --reference-series {second} -o matched.nii").err
    assert float(said.split("offset ")[1].split(";")[0]) == pytest.approx(70, abs=3)
    assert b"Secret" not in Path("out.nii").read_bytes() + Path("out.csv").read_bytes()


def test_a_real_head_ct_equals_the_python_call(run, data):
    source = data / "ct" / "head_ge_dicom"
    assert "tilted" in run("cluster -k 5 -o out.nrrd", source).err
    volume = io.read(source)
    assert_array_equal(
        voxels("out.nrrd"), core.cluster(core.learn(volume.data), 5).apply(volume.data)
    )
    assert_allclose(io.read("out.nrrd").affine, volume.affine, atol=1e-4)
