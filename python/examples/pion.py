"""A quenched pion at beta = 6.0. Usage: pion.py [L [FIELDS]], for a lattice of L^3 x 2 L."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import twisted_clover as tc

length = int(sys.argv[1]) if len(sys.argv) > 1 else 16
fields = int(sys.argv[2]) if len(sys.argv) > 2 else 400
device = "cuda" if tc.gpu_count() else "cpu"

chain = tc.Heatbath((length, length, length, 2 * length), device, beta=6.0)
chain.run(20 * length)
pions = []
for draw in range(fields):
    dirac = tc.Dirac(chain.run(10), kappa=0.1333, mu=0.0, csw=1.769)
    pions.append(tc.Pion.measure(dirac, wall=draw % (2 * length), draw=draw))

# The jackknife leaves out one field at a time. Both halves of the lattice show the same mass.
samples = np.array(
    [tc.Pion.mean(pions[:k] + pions[k + 1 :]).effective_mass() for k in range(fields)]
)
samples = (samples + samples[:, ::-1])[:, :length] / 2
plateau = samples[:, 5 * length // 8 :].mean(axis=1)
mass, error = plateau.mean(), plateau.std() * np.sqrt(fields - 1)
print(f"a m = {mass:.4f} +- {error:.4f}")

plt.errorbar(
    range(length), samples.mean(axis=0), samples.std(axis=0) * np.sqrt(fields - 1), fmt="o"
)
plt.axhspan(mass - error, mass + error, alpha=0.3)
plt.gca().set(xlabel="time slice t", ylabel="effective mass a m(t)", ylim=(0.9 * mass, 1.3 * mass))
plt.savefig("pion.svg")
