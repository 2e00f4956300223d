"""The operator in plain NumPy, from the formulas of the manual."""

import itertools

import numpy as np

# No two neighbours are equal, so that no axis can stand in for another.
EXTENTS = (4, 2, 6, 8)
SITES = EXTENTS[::-1]
PARAMETERS = {"kappa": 0.125, "mu": 0.17, "csw": 1.5}

_PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_ZERO = np.zeros((2, 2))
GAMMAS = [
    np.block([[_ZERO, corner], [corner.conj().T, _ZERO]])
    for corner in (1j * _PAULI[0], -1j * _PAULI[1], 1j * _PAULI[2], np.eye(2))
]
GAMMA5 = np.diag([1, 1, -1, -1])
IS_ODD = np.indices(SITES).sum(axis=0) % 2 == 1


def noise(seed: int, shape: tuple[int, ...] = (*SITES, 4, 3)) -> np.ndarray:
    generator = np.random.default_rng(seed)
    return generator.normal(size=shape) + 1j * generator.normal(size=shape)


def assert_close(found: object, expected: np.ndarray, tolerance: float = 1e-13) -> None:
    found = np.asarray(found)
    assert found.shape == np.shape(expected)
    assert np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)


def dagger(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


def _ahead(field: np.ndarray, direction: int, steps: int = 1) -> np.ndarray:
    return np.roll(field, -steps, axis=3 - direction)


def hop(links: np.ndarray, psi: np.ndarray) -> np.ndarray:
    """H psi, antiperiodic in time."""
    links = links.copy()
    links[-1, ..., 3, :, :] *= -1
    total = np.zeros_like(psi)
    for m, gamma in enumerate(GAMMAS):
        link = links[..., m, :, :]
        total += (np.eye(4) - gamma) @ _ahead(psi, m) @ link.swapaxes(-1, -2)
        total += (np.eye(4) + gamma) @ _ahead(psi @ link.conj(), m, -1)
    return total


def twist(links: np.ndarray, psi: np.ndarray, kappa: float, mu: float, csw: float) -> np.ndarray:
    total = psi + 2j * kappa * mu * GAMMA5 @ psi
    for m, n in itertools.combinations(range(4), 2):
        u, v = links[..., m, :, :], links[..., n, :, :]
        # The plaquette at x, started from each of its corners, and moved to x from there.
        sides = [u, _ahead(v, m), dagger(_ahead(u, n)), dagger(v)]
        turns = [
            sides[k % 4] @ sides[(k + 1) % 4] @ sides[(k + 2) % 4] @ sides[k - 1] for k in range(4)
        ]
        leaves = (
            turns[0] + _ahead(turns[1] + _ahead(turns[2], n, -1), m, -1) + _ahead(turns[3], n, -1)
        )
        strength = (leaves - dagger(leaves)) / 8
        total -= kappa * csw * GAMMAS[m] @ GAMMAS[n] @ psi @ strength.swapaxes(-1, -2)
    return total


def dirac(links: np.ndarray, psi: np.ndarray, **changes: float) -> np.ndarray:
    parameters = PARAMETERS | changes
    return twist(links, psi, **parameters) - parameters["kappa"] * hop(links, psi)


def on_odd_sites(psi: np.ndarray) -> np.ndarray:
    return psi[IS_ODD].reshape(*SITES[:3], -1, 4, 3)
