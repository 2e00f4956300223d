//! The flags that define the operator, shared by `apply`, `solve` and `pion`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgAction, ValueEnum};
use serde_json::json;
use twisted_clover::dynamic::{AnyDirac, PrecisionTag};
use twisted_clover::{Basis, Convention, Lattice, Parameters};
use twisted_clover_io::{FieldKind, FilePrecision, GaugeFile, SpinorFile};

use crate::boundary::BoundaryChoice;
use crate::destination::{self, Destination, FormatChoice};
use crate::device::DeviceChoice;
use crate::fields::{Opened, Reading};
use crate::numbers::finite;
use crate::origin::{Origin, name_of};
use crate::ranks::RankChoice;
use crate::{precision, usage::Usage};

// `allow_hyphen_values` lets every negative number through, `-.5` and `-1,0,0,1` included.
#[derive(clap::Args)]
pub(crate) struct Problem {
    /// The gauge field: ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or .npy.
    #[arg(long, value_name = "FILE", required = true, num_args = 1, action = ArgAction::Set)]
    pub(crate) gauge: Vec<PathBuf>,
    /// The hopping parameter.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    kappa: f64,
    /// The twisted mass, as --basis means it. The twist is a = 2 kappa mu.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    #[arg(required = true, value_delimiter = ',', action = ArgAction::Set)]
    pub(crate) mu: Vec<f64>,
    /// The clover coefficient.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    csw: f64,
    /// The gamma basis of the spinors [default: degrand-rossi]
    #[arg(long)]
    basis: Option<BasisName>,
    #[command(flatten)]
    boundary: BoundaryChoice,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    pub(crate) ranks: RankChoice,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum BasisName {
    #[default]
    #[value(aliases = ["degrandrossi", "degrand_rossi"])]
    DegrandRossi,
    Tmlqcd,
    Ukqcd,
}

impl Problem {
    /// With the first mu.
    pub(crate) fn parameters(&self) -> Parameters {
        Parameters { kappa: self.kappa, mu: self.mu[0], csw: self.csw }
    }

    /// The lattice of the gauge files. All that their headers show is refused here.
    pub(crate) fn lattice(&self) -> Result<Lattice> {
        let convention = self.convention()?;
        let device = self.device.open()?;
        let extents = self.reading.common_extents(&self.gauge)?;
        let lattice = self.ranks.lattice(&device, extents, convention);
        lattice.with_context(|| self.gauge[0].display().to_string())
    }

    /// The gauge file at this place, whose links are still to be read.
    pub(crate) fn open_gauge(&self, place: usize) -> Result<Opened<GaugeFile>> {
        self.reading.open_gauge(&self.gauge[place])
    }

    pub(crate) fn origin(&self, gauge: &Opened<GaugeFile>) -> Origin {
        let settings = json!({
            "kappa": self.kappa,
            "mu": self.parameters().mu,
            "csw": self.csw,
            "basis": name_of(&self.basis.unwrap_or_default()),
        });
        self.boundary.added_to(Origin::new(settings, gauge.path(), gauge.file()))
    }

    /// M, on the links of the gauge file.
    pub(crate) fn dirac(
        &self,
        gauge: Opened<GaugeFile>,
        lattice: &Lattice,
        precision: PrecisionTag,
    ) -> Result<AnyDirac> {
        let links = gauge.load(lattice, precision, self.boundary.on_open_links())?;
        let mut dirac = AnyDirac::new(&links, self.parameters())?;
        // Open links have come this far only if a flag names the boundary.
        dirac.set_boundary(lattice.convention().boundary)?;
        Ok(dirac)
    }

    /// Refuses an output that is a gauge file under any name.
    pub(crate) fn check_spares_gauge(&self, output: &Path) -> Result<()> {
        self.gauge.iter().try_for_each(|gauge| destination::check_spares_gauge(output, gauge))
    }

    fn convention(&self) -> Result<Convention> {
        let basis = match self.basis.unwrap_or_default() {
            BasisName::DegrandRossi => Basis::DeGrandRossi,
            BasisName::Tmlqcd => Basis::Tmlqcd,
            BasisName::Ukqcd => Basis::Ukqcd,
        };
        Ok(Convention::default().with_basis(basis).with_boundary(self.boundary.chosen()?))
    }
}

/// The spinors that `apply` and `solve` read and write.
#[derive(clap::Args)]
pub(crate) struct SpinorFiles {
    /// One spinor or a batch: .npy of shape ([N,] T, Z, Y, X, 4, 3), or tmLQCD/SciDAC LIME.
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// Where the result goes: .npy, or LIME for most other names.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatChoice,
    /// The precision of the output's numbers.
    #[arg(long, default_value = "f64", value_parser = precision::of_files())]
    output_precision: FilePrecision,
}

/// Everything that can be refused without reading a field has been accepted.
pub(crate) struct Job<'a> {
    pub(crate) lattice: Lattice,
    pub(crate) gauge: Opened<GaugeFile>,
    pub(crate) input: Opened<SpinorFile>,
    pub(crate) output: Destination<'a>,
}

impl SpinorFiles {
    /// For an output with this many `results` for each spinor of the input.
    pub(crate) fn open(&self, problem: &Problem, results: usize) -> Result<Job<'_>> {
        ensure!(problem.mu.len() == 1, Usage("only pion takes several values of --mu".into()));
        problem.check_spares_gauge(&self.output)?;
        let mut output = self.format.destination(&self.output, FieldKind::Spinors)?;
        output.precision = self.output_precision;
        let (lattice, gauge) = (problem.lattice()?, problem.open_gauge(0)?);
        let input = problem.reading.open_spinors(&self.input, &lattice)?;
        if problem.basis.is_none()
            && let Some(stated) = input.file().provenance().get("basis")
            && BasisName::from_str(stated, true).is_ok_and(|basis| basis != BasisName::default())
        {
            bail!("{}: the file states the basis {stated}, so give --basis", self.input.display());
        }
        output.reserve(lattice.extents(), results * input.file().count())?;
        Ok(Job { lattice, gauge, input, output })
    }
}
