//! One rank's part of a lattice at the physical point, under the mirror.

use twisted_clover::{
    Multigrid, Sites, SolveOptions, Solver, SpinorField,
    dynamic::{AnyGaugeField, own_part},
};
use twisted_clover_io::{Format, GaugeFile, WriteOptions};
use twisted_clover_testkit::device::open_gpu;

use crate::{
    launch::on_ranks,
    pair::{dirac, grid, split},
};

#[test]
#[ignore = "needs a GPU of 40 GB"]
fn one_rank_of_64_sets_up_solves_and_writes_112_cubed_by_224() {
    on_ranks(1, || {
        let mirror = grid([1, 1, 8, 8]).as_mirror(None);
        let lattice = split(&open_gpu(), [112, 112, 112, 224], mirror).unwrap();
        let mut dirac = dirac::<f64>(&lattice);
        let mut multigrid = Multigrid::new(&mut dirac).unwrap();
        let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let report = multigrid.solve(&mut dirac, &b, &mut x, &SolveOptions::new(1e-10)).unwrap();
        assert_eq!(report.solver, Solver::Multigrid);

        let (gauge, folder) = (dirac.gauge(), tempfile::tempdir().unwrap());
        let path = folder.path().join("links");
        AnyGaugeField::from(gauge.clone())
            .write(&path, Format::Ildg, &WriteOptions::new())
            .unwrap();
        let part = GaugeFile::open(&path).unwrap().read_part::<f64>(own_part(&lattice)).unwrap();
        assert!(part.values == gauge.to_vec().unwrap());
    });
}
