import gzip
import json

import numpy as np
import pandas as pd
import pytest

import whyso
from benchmarks.kepler_worlds import CADENCE, transit, wander, write_field, write_star
from whyso.cli import main
from whyso.learning.astro.noise import scatter

pytest.importorskip("astropy")

TIME = 100 + CADENCE * np.arange(400)
SIGNALS = {
    1: lambda time: 1 + 1e-3 * np.sin(2 * np.pi * time),
    3: lambda time: transit(time, 2.7, 101, 0.14, 5e-3),
}


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return write_field(tmp_path_factory.mktemp("field"), 7, stars=8, count=400, signals=SIGNALS)


def test_a_quiet_star_comes_near_its_white_noise(field):
    files, time, ideals = field
    curve = whyso.light_curve(files[0], files[0].parent)
    assert curve.stars and "Star 0" not in curve.stars  # noqa: PT018
    assert curve.raw_noise > 10 * curve.noise
    assert curve.noise < scatter(time, ideals[0]) + 60
    # Another star's planet must not be imprinted.
    assert abs(np.polyfit(SIGNALS[3](time), curve.flux - ideals[0], 1)[0]) < 0.02


def test_a_stars_own_variability_is_kept(field):
    files, time, _ = field
    curve = whyso.light_curve(files[1], files)
    assert np.polyfit(SIGNALS[1](time), curve.flux, 1)[0] == pytest.approx(1, abs=0.08)


def test_the_command_finds_a_planet_among_siblings(field, tmp_path, capsys):
    files = [str(file) for file in field[0]]
    outputs = ["--out", str(tmp_path / "a.png"), "--curve", str(tmp_path / "a.csv")]
    assert main(["transits", files[3], *files, *outputs, "--json"]) == 0
    (planet,) = json.loads(capsys.readouterr().out)["candidates"]
    assert (planet["period"], planet["depth"]) == pytest.approx((2.7, 5e-3), rel=0.04)
    assert list(pd.read_csv(tmp_path / "a.csv")) == ["time", "flux", "errors", "raw"]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_near_overlapping_and_untimely_stars_are_not_used(field, tmp_path):
    files, time, _ = field
    cube = np.random.default_rng(0).normal(1e4, 100, (400, 6, 6))
    about = {"aperture": np.full((6, 6), 3)}
    overlapping = write_star(tmp_path / "a.fits", time, cube, name="A", corner=(4, 0), **about)
    near = write_star(tmp_path / "b.fits", time, cube, name="B", corner=(0, 15), **about)
    later = write_star(tmp_path / "c.fits", time + 90, cube, name="C", corner=(0, 90), **about)
    others = [overlapping, near, later, files[4]]
    assert whyso.light_curve(files[0], others).stars == ("Star 4",)
    assert set(whyso.light_curve(files[0], others, min_distance=0).stars) == {"B", "Star 4"}


def test_light_curve_files_clean_each_other_across_barycentric_offsets(tmp_path):
    rng = np.random.default_rng(0)
    drift = 3e-3 * wander(rng, 400, 0.05)
    for star in range(6):
        flux = 1e4 * (1 + rng.uniform(0.5, 2) * drift + 1e-4 * rng.normal(size=400))
        about = {
            "name": f"TIC {star}",
            "corner": (200 * star, 0),
            "telescope": "TESS",
            "correction": 0.02 * star,
        }
        write_star(tmp_path / f"{star}.fits", (TIME + 0.02 * star)[star:], flux[star:], **about)
    curve = whyso.light_curve(tmp_path / "5.fits", tmp_path)
    assert curve.clock == "BTJD"
    assert np.std(curve.flux) < 2e-4


@pytest.mark.parametrize(
    ("telescope", "kept"), [("Kepler", [0, 16, 128]), ("K2", [0, 16, 128]), ("TESS", [0, 16, 256, 1048576])]
)
def test_each_mission_has_its_own_flags(tmp_path, telescope, kept):
    flags = np.resize([0, 16, 32, 128, 256, 1048576], 400).astype("i4")
    file = write_star(tmp_path / "a.fits", TIME, np.ones(400), name="A", telescope=telescope, quality=flags)
    assert list(whyso.light_curve(file).time) == list(TIME[np.isin(flags, kept)])


def test_alone_a_light_curve_file_gives_the_missions_corrected_flux(tmp_path):
    file = write_star(tmp_path / "a.fits", TIME, TIME, name="A", columns={"PDCSAP_FLUX": np.full(400, 7.0)})
    packed = tmp_path / "a.fits.gz"
    packed.write_bytes(gzip.compress(file.read_bytes()))
    assert json.loads(whyso.light_curve(packed).to_json())["table"]["flux"] == [1.0] * 400


def test_a_cutout_loses_its_sky_and_its_neighbour(tmp_path):
    own = transit(TIME, 3, 101, 0.2, 0.01)
    cube = np.tile(np.linspace(500, 900, 400)[:, None, None], (1, 7, 9))
    cube[:, 3, 4:6] += 1000 * own[:, None]
    cube[:, 0, 0] += 5000
    file = write_star(tmp_path / "a.fits", TIME, cube, name="A", telescope="TESS", aperture=np.ones((7, 9)))
    assert whyso.light_curve(file).flux == pytest.approx(own, abs=1e-5)


@pytest.mark.parametrize("size", [0, 100, 2880, 4000, 9000, 60000])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_cut_short_is_named(field, tmp_path, size, pack):
    (tmp_path / "cut.fits").write_bytes(pack(field[0][0].read_bytes()[:size]))
    with pytest.raises(whyso.DataError, match=r"cut\.fits.*cut short"):
        whyso.light_curve(tmp_path / "cut.fits")


def test_other_faults_are_named(tmp_path):
    with pytest.raises(whyso.DataError, match="No such file"):
        whyso.light_curve(tmp_path / "absent.fits")
    with pytest.raises(whyso.DataError, match="not from Kepler"):
        whyso.light_curve(write_star(tmp_path / "a.fits", TIME, TIME, name="A", telescope="HST"))
    with pytest.raises(whyso.DataError, match="0 usable cadences"):
        whyso.light_curve(write_star(tmp_path / "a.fits", TIME, TIME * np.nan, name="A"))


def test_the_dip_of_kic_12644822_is_found(public_data):
    found = whyso.transits(public_data / "kepler" / "tpf_test_04.fits", siblings=public_data / "kepler")
    assert found.light_curve.name == "KIC 12644822"
    assert list(found.epoch) == pytest.approx([1101.55], abs=0.03)
