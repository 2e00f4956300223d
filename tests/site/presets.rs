//! With a code's preset, its own arrays and parameters give what its own operator gives.

use twisted_clover::{
    Boundary, CloverField, CloverParameters, Complex, Convention, Dirac, Error, GaugeField,
    Lattice, Operator, Parameters, Sites, SpinorField,
};
use twisted_clover_oracle::{
    self as dense, Complex64,
    reference::{self, EXTENTS, PARAMETERS},
};
use twisted_clover_testkit::{
    device::{device, lattice_with},
    fields::{random, scaled},
};

use crate::{
    host_code::{Code, openqcd_table},
    problem::{Clover, Kind},
    support::{Number, SITES, assert_close, narrowed, random_batch, widened},
};

pub(crate) const COUPLINGS: CloverParameters =
    CloverParameters { kappa: PARAMETERS.kappa, csw: PARAMETERS.csw };

/// A code that runs with some boundary and mu.
struct Run {
    code: Code,
    lattice: Lattice,
    mu: f64,
    links: Vec<Complex64>,
    clover: Vec<Vec<f64>>,
    dense: dense::Operator,
}

impl Run {
    fn check(code: Code, lattice: Lattice, boundary: Boundary, mu: f64) {
        let dense = code.operator(mu, boundary);
        let clover = code.clover(|site| dense.site().clover_matrix(site) * code.factor());
        let run = Self { code, lattice, mu, links: code.links(boundary), clover, dense };
        run.check_in::<f64>();
        run.check_in::<f32>();
    }

    fn check_in<R: Number>(&self) {
        let gauge = self.gauge::<R>();
        self.check_spinors::<R>();
        let built = CloverField::<R>::from_gauge(&gauge, COUPLINGS).unwrap();
        let imported = self.imported_clover::<R>();
        for clover in [&built, &imported] {
            self.check_clover_export(clover);
            self.check_site_operators(clover);
        }
        let CloverParameters { kappa, csw } = COUPLINGS;
        let mu = self.code.mu(self.mu);
        self.check_dirac(Dirac::new(&gauge, Parameters { kappa, mu, csw }).unwrap());
        self.check_dirac(Dirac::with_clover(&gauge, &imported, mu).unwrap());
    }

    #[track_caller]
    fn compare<R: Number>(&self, actual: &[Complex64], expected: &[Complex64], what: &str) {
        assert_close(actual, expected, R::TOLERANCE, (self.code, R::NAME, what));
    }

    fn gauge<R: Number>(&self) -> GaugeField<R> {
        let links: Vec<Complex<R>> = narrowed::<R, _>(&self.links);
        let gauge = GaugeField::<R>::import(&self.lattice, &links).unwrap();
        assert_eq!((gauge.reals_per_link(), gauge.had_boundary_sign()), (12, false), "{gauge:?}");
        let from_file = GaugeField::<R>::import_file_order(&self.lattice, &reference::links());
        for gauge in [&gauge, &from_file.unwrap()] {
            let mut back: Vec<Complex<R>> = bytemuck::zeroed_vec(links.len());
            gauge.export(&mut back).unwrap();
            self.compare::<R>(&widened::<R>(&back), &self.links, "links");
            gauge.export_file_order(&mut back).unwrap();
            self.compare::<R>(&widened::<R>(&back), &reference::links(), "links for a file");
        }
        if matches!(self.code, Code::Quda | Code::Chroma) {
            let parts = [0, 1, 2, 3].map(|m| &links[m * links.len() / 4..][..links.len() / 4]);
            let gauge = GaugeField::<R>::import_directions(&self.lattice, parts).unwrap();
            let mut back = parts.map(|part| bytemuck::zeroed_vec::<Complex<R>>(part.len()));
            gauge.export_directions(back.each_mut()).unwrap();
            self.compare::<R>(&widened::<R>(&back.concat()), &self.links, "four arrays of links");
        }
        gauge
    }

    /// A random field is tied to its sites, so it shows a wrong order that a round trip would hide.
    fn check_spinors<R: Number>(&self) {
        for sites in SITES {
            let seeds = [0, 1].map(|source| dense::source_seed(EXTENTS, 2, source));
            let expected =
                seeds.map(|seed| self.code.spinors(&dense::spinor(EXTENTS, seed), sites));
            let mut array: Vec<Complex<R>> = bytemuck::zeroed_vec(2 * expected[0].len());
            random::<R>(&self.lattice, sites.batch(2), 2).export(&mut array).unwrap();
            self.compare::<R>(&widened::<R>(&array), &expected.concat(), "exported spinors");
            let field = SpinorField::<f64>::import(&self.lattice, sites.batch(2), &array).unwrap();
            self.compare::<R>(&field.to_vec().unwrap(), &expected.concat(), "imported spinors");

            let in_a_file = random_batch(EXTENTS, field.shape(), 2);
            field.export_file_order(&mut array).unwrap();
            self.compare::<R>(&widened::<R>(&array), &in_a_file, "spinors for a file");
            let field =
                SpinorField::<R>::import_file_order(&self.lattice, field.shape(), &in_a_file);
            self.compare::<R>(&field.unwrap().to_vec().unwrap(), &expected.concat(), "from a file");
        }
    }

    fn imported_clover<R: Number>(&self) -> CloverField<R> {
        let arrays: Vec<Vec<R>> = self.clover.iter().map(|array| narrowed::<R, R>(array)).collect();
        match &arrays[..] {
            [diagonal, triangle] => {
                CloverField::import_split(&self.lattice, COUPLINGS.kappa, diagonal, triangle)
            }
            arrays => CloverField::import(&self.lattice, COUPLINGS.kappa, &arrays[0]),
        }
        .unwrap()
    }

    fn check_clover_export<R: Number>(&self, clover: &CloverField<R>) {
        let unwritten = |array: &Vec<f64>| vec![R::nearest(f64::NAN); array.len()];
        let mut arrays: Vec<_> = self.clover.iter().map(unwritten).collect();
        match &mut arrays[..] {
            [diagonal, triangle] => clover.export_split(diagonal, triangle),
            arrays => clover.export(&mut arrays[0]),
        }
        .unwrap();
        let expected = widened::<f64>(&self.clover.concat());
        self.compare::<R>(&widened::<R>(&arrays.concat()), &expected, "exported clover");

        let inverse = clover.stored_inverse(self.code.mu(self.mu)).unwrap();
        match &mut arrays[..] {
            [diagonal, triangle] => inverse.export_split(diagonal, triangle),
            arrays => inverse.export(&mut arrays[0]),
        }
        .unwrap();
        let squared = |site| self.dense.site().squared_matrix(site) * self.code.factor().powi(2);
        let expected = widened::<f64>(&self.code.clover(|site| squared(site).inverse()).concat());
        self.compare::<R>(&widened::<R>(&arrays.concat()), &expected, "exported inverse");
    }

    fn check_site_operators(&self, clover: &dyn Clover) {
        let code = self.code;
        let site = self.dense.site();
        let psi = reference::psi();
        let inverse = code.factor().recip() * site.twist_inverse();
        let [twist, product] = [site.twist(), site.twist_product()].map(|map| code.factor() * map);
        for (kind, map) in Kind::ALL.into_iter().zip([twist, product, inverse.clone(), inverse]) {
            let case = kind.at(code.mu(self.mu));
            let expected = map.apply(&psi);
            for sites in [Sites::Odd, Sites::All] {
                let output = clover.apply(case, sites.into(), &code.spinors(&psi, sites)).unwrap();
                let context = (code, clover.name(), case, sites);
                assert_close(&output, &code.spinors(&expected, sites), clover.tolerance(), context);
            }
        }
    }

    fn check_dirac<R: Number>(&self, mut dirac: Dirac<R>) {
        let code = self.code;
        let psi = reference::psi();
        let schur = self.dense.schur_asymmetric(dense::Parity::Odd, 0.3);
        for (operator, sites, map) in [
            (Operator::Dirac, Sites::All, self.dense.dirac()),
            (Operator::Schur { rho: code.mu(0.3) }, Sites::Odd, schur),
        ] {
            let input = SpinorField::import(&self.lattice, sites, &code.spinors(&psi, sites));
            let mut output = random(&self.lattice, sites, 9);
            dirac.apply(operator, &input.unwrap(), &mut output).unwrap();
            let expected = code.spinors(&scaled(code.factor(), &map.apply(&psi)), sites);
            self.compare::<R>(&output.to_vec().unwrap(), &expected, &format!("{operator:?}"));
        }
    }
}

/// The preset as it is, then with a negative mu and a phase in every direction.
fn check(code: Code) {
    Run::check(code, code.lattice(), code.boundary(), 0.4);
    let mut twisted = code.boundary();
    match code {
        Code::Tmlqcd => twisted.theta = [0.3, -0.5, 0.7, 1.0],
        Code::OpenQcd => twisted.theta = [0.3, -0.5, 0.7, 0.0],
        Code::Quda | Code::Chroma | Code::Grid => twisted.last_slice = [0.3, -0.5, 0.7, 0.2],
    }
    let convention = code.convention().with_boundary(twisted);
    let lattice = lattice_with(EXTENTS, convention);
    Run::check(code, lattice, twisted, -0.4);
}

#[test]
fn every_preset() {
    [Code::Quda, Code::Chroma, Code::Tmlqcd, Code::Grid, Code::OpenQcd].into_iter().for_each(check);
}

#[test]
fn a_bare_mass_gives_its_kappa() {
    assert_eq!([0.0, -0.875].map(twisted_clover::kappa_from_mass), [0.125, 0.16]);
}

#[test]
fn a_faulty_site_table_is_refused_with_its_fault() {
    type Spoil = fn(&mut Vec<u32>);
    let faults: [(Spoil, _); 5] = [
        (|table| table[2] = table[0], "no permutation"),
        (|table| table[7] = table.len() as u32, "no permutation"),
        (|table| table[7] = u32::MAX, "no permutation"),
        (|table| table.swap(0, 1), "even sites first"),
        (|table| table.truncate(10), "has 10 entries"),
    ];
    for (spoil, fault) in faults {
        let mut table = openqcd_table();
        spoil(&mut table);
        let lattice =
            Lattice::with_convention(&device(), EXTENTS.into(), Convention::openqcd(table));
        assert_error!(lattice, Error::InvalidSiteTable(text) if text.contains(fault));
    }
}
