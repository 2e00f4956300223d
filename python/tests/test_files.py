"""Files of links and of spinors."""

from pathlib import Path

import numpy as np
import pytest
import twisted_clover as tc
from reference import EXTENTS, SITES, assert_close, noise


@pytest.mark.parametrize("name", ["conf.0100", "links.nersc", "links.npy"])
def test_links_go_out_and_in(gauge: tc.Gauge, links: np.ndarray, tmp_path: Path, name: str) -> None:
    gauge.write(tmp_path / name)
    assert tc.read_extents(tmp_path / name) == EXTENTS
    assert_close(tc.Gauge.read(str(tmp_path / name), gauge.device), links)


def test_provenance_travels_with_the_links(device: str, tmp_path: Path) -> None:
    gauge = tc.Gauge.heatbath((2, 2, 2, 2), device, beta=5.5, sweeps=3, seed=7)
    expected = {"SEQUENCE_NUMBER": "3", "ACTION": "wilson", "BETA": "5.5", "SEED": "7"}
    for name in ["links.ildg", "links.nersc"]:
        gauge.convert("f32").write(tmp_path / name)
        gauge = tc.Gauge.read(tmp_path / name, device)
        assert expected.items() <= gauge.provenance.items()
    assert tc.Gauge(np.asarray(gauge)).provenance == {}


def test_arrays_have_the_shapes_of_npy_files(
    gauge: tc.Gauge, links: np.ndarray, tmp_path: Path
) -> None:
    gauge.write(tmp_path / "links", "npy", precision="f32")
    assert np.load(tmp_path / "links").dtype == np.complex64
    assert_close(np.load(tmp_path / "links"), links, 1e-7)
    for shape in [(*SITES, 4, 3), (3, *SITES, 4, 3)]:
        np.save(tmp_path / "in.npy", noise(1, shape))
        tc.Spinor.read(tmp_path / "in.npy", gauge.lattice).write(tmp_path / "between.lime")
        tc.Spinor.read(tmp_path / "between.lime", gauge.lattice).write(tmp_path / "out.npy")
        assert np.array_equal(np.load(tmp_path / "out.npy"), noise(1, shape))


def test_a_damaged_file_is_an_error_or_on_request_a_warning(
    gauge: tc.Gauge, tmp_path: Path
) -> None:
    path = tmp_path / "links.ildg"
    gauge.write(path)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 16 * 8 + 7] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(ValueError, match="checksum"):
        tc.Gauge.read(path)
    with pytest.warns(UserWarning, match="checksum") as caught:
        tc.Gauge.read(path, ignore_mismatch=True)
    assert caught[0].filename == __file__


def test_a_file_that_cannot_be_used_says_why(gauge: tc.Gauge, tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="nowhere"):
        tc.Gauge.read(tmp_path / "nowhere")
    with pytest.raises(FileNotFoundError):
        gauge.write(tmp_path / "nowhere" / "links.ildg")
    with pytest.raises(ValueError, match="only read"):
        gauge.write(tmp_path / "links.milc")
    assert not list(tmp_path.iterdir())
    gauge.write(tmp_path / "links.ildg")
    with pytest.raises(ValueError, match="extents"):
        tc.Gauge.read(tmp_path / "links.ildg", lattice=tc.Lattice((8, 6, 2, 4)))
