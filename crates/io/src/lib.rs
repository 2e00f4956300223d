//! Lattice QCD gauge-field and propagator files.
