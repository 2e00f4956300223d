//! Files of links and of spinors. Reads give their warnings back, for the package to issue.

use std::path::PathBuf;

use pyo3::prelude::*;
use twisted_clover::dynamic::{AnyGaugeField, SharedSpinorWriter, agree};
use twisted_clover_io::{self as io, Concern, Extents, ReadOptions, Warning, WriteOptions};

use crate::choice;
use crate::error::Result;
use crate::gauge::Gauge;
use crate::lattice::Lattice;
use crate::spinor::Spinor;

fn read_options(extents: Option<[usize; 4]>, ignore_mismatch: bool) -> ReadOptions {
    ReadOptions::new()
        .with_extents(extents.map(Extents::from))
        .with_ignore_mismatch(ignore_mismatch)
}

fn write_options(precision: &str) -> Result<WriteOptions> {
    Ok(WriteOptions::new().with_precision(choice::file_precision(precision)?))
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct GaugeFile(io::GaugeFile);

#[pymethods]
impl GaugeFile {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        extents: Option<[usize; 4]>,
        ignore_mismatch: bool,
    ) -> Result<Self> {
        let options = read_options(extents, ignore_mismatch);
        Ok(Self(py.detach(|| io::GaugeFile::open_with(path, &options))?))
    }

    fn extents(&self) -> [usize; 4] {
        self.0.extents().to_array()
    }

    fn read(
        &self,
        py: Python<'_>,
        lattice: &Lattice,
        precision: &str,
    ) -> Result<(Gauge, Vec<String>)> {
        let precision = choice::link_precision(precision)?;
        let is_open = lattice.0.convention().boundary.open.is_some();
        let mut warnings = Vec::new();
        let mut warn = |warning: &Warning| {
            if !(is_open && matches!(warning.concern(), Concern::OpenBoundaryInLinks)) {
                warnings.push(warning.to_string());
            }
        };
        let gauge = py.detach(|| AnyGaugeField::read(&lattice.0, precision, &self.0, &mut warn))?;
        Ok((Gauge(gauge), warnings))
    }
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct SpinorFile(io::SpinorFile);

#[pymethods]
impl SpinorFile {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        extents: [usize; 4],
        ignore_mismatch: bool,
    ) -> Result<Self> {
        let options = read_options(Some(extents), ignore_mismatch);
        Ok(Self(py.detach(|| io::SpinorFile::open_with(path, &options))?))
    }

    fn count(&self) -> usize {
        self.0.count()
    }

    fn read(
        &self,
        py: Python<'_>,
        index: usize,
        batch: &Spinor,
        source: usize,
    ) -> Result<Vec<String>> {
        py.detach(|| {
            let mut warnings = Vec::new();
            let mut warn = |warning: &Warning| warnings.push(warning.to_string());
            batch.0.write()?.read_source(source, &self.0, index, &mut warn)?;
            Ok(warnings)
        })
    }
}

#[pyfunction]
pub(crate) fn write_gauge(
    py: Python<'_>,
    gauge: &Gauge,
    path: PathBuf,
    format: &str,
    precision: &str,
) -> Result<()> {
    let choices = choice::link_format(format).and_then(|it| Ok((it, write_options(precision)?)));
    py.detach(|| {
        let (format, options) = agree(gauge.0.lattice(), choices)?;
        Ok(gauge.0.write(&path, format, &options)?)
    })
}

#[pyfunction]
pub(crate) fn write_spinors(
    py: Python<'_>,
    batch: &Spinor,
    path: PathBuf,
    format: &str,
    precision: &str,
) -> Result<()> {
    let choices = choice::spinor_format(format).and_then(|it| Ok((it, write_options(precision)?)));
    py.detach(|| {
        let batch = batch.0.read()?;
        let (format, options) = agree(batch.lattice(), choices)?;
        let count = batch.shape().sources;
        let mut writer =
            SharedSpinorWriter::create(batch.lattice(), &path, format, count, &options)?;
        writer.append(&batch)?;
        Ok(writer.finish()?)
    })
}
