//! Reading and verifying a gauge file.

use std::path::Path;

use num_complex::Complex;
use twisted_clover_site::Extents;

use super::doubts;
use super::survey::LinkSurvey;
use crate::check::{Check, Concern, Mismatch, Warning};
use crate::checksum::ChecksumPart;
#[cfg(doc)]
use crate::error::Cause;
use crate::error::{Error, Outcome, naming};
use crate::field::{Field, Part};
use crate::format::Format;
use crate::formats::{self, GaugeHeader};
use crate::input::Input;
use crate::measure::{LinkMeans, sampled_plaquette};
use crate::number::{FilePrecision, Real};
use crate::options::ReadOptions;
use crate::provenance::Provenance;
use crate::sub_lattice::SubLattice;

/// Reads and verifies a whole gauge field in any format. [`GaugeFile`] takes options.
///
/// # Errors
///
/// The errors of [`GaugeFile::open_with`] and [`GaugeFile::read`].
pub fn read_gauge<R: Real>(path: impl AsRef<Path>) -> Result<Field<R>, Error> {
    GaugeFile::open(path)?.read()
}

/// A gauge file whose headers have been read, and found to fit its length.
///
/// Two processes would read half each like this:
///
/// ```
/// use twisted_clover_io::{Check, Extents, Format, GaugeFile, SubLattice};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("unit.nersc");
/// # let unit = [1., 0., 0., 0., 1., 0., 0., 0., 1.].map(Into::into).repeat(4 * 512);
/// # let extents = Extents::new(4, 4, 4, 8);
/// # twisted_clover_io::write_gauge::<f64>(&path, Format::Nersc, extents, &unit, &Default::default())?;
/// let file = GaugeFile::open(&path)?;
/// assert_eq!((file.format(), file.extents()), (Format::Nersc, Extents::new(4, 4, 4, 8)));
///
/// let half = Extents::new(4, 4, 4, 4);
/// let early = file.read_part::<f32>(SubLattice::new([0, 0, 0, 0], half))?;
/// let late = file.read_part::<f32>(SubLattice::new([0, 0, 0, 4], half))?;
/// assert_eq!(file.verify_checksum(early.checksum.combine(late.checksum))?, Check::Passed);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct GaugeFile {
    pub(super) input: Input,
    pub(super) header: GaugeHeader,
}

/// What [`GaugeFile::info`] finds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GaugeInfo {
    /// The file's format.
    pub format: Format,
    /// The lattice.
    pub extents: Extents,
    /// The precision of the file's numbers.
    pub precision: FilePrecision,
    /// The measured mean of Re tr / 3 over all plaquettes.
    pub plaquette: f64,
    /// The largest modulus, over all links, of `det U - 1` and of the entries of `U U^H - 1`.
    pub su3_departure: f64,
    /// The state of the checksum.
    pub checksum: Check,
    /// All that the user should be told, a failed checksum included.
    pub warnings: Vec<Warning>,
}

impl GaugeFile {
    /// Opens a file with the default options.
    ///
    /// # Errors
    ///
    /// The errors of [`open_with`](Self::open_with).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// Opens a file. The options hold for every later read.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, is of no format that is read, holds spinors, or has headers that
    /// are damaged or do not fit its length. [`Cause::NoExtents`] or [`Cause::ExtentsDiffer`] if
    /// neither it nor the options give extents, or they disagree.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, Error> {
        naming(path.as_ref(), || {
            let input = Input::open(path.as_ref(), options)?;
            Ok(Self { header: formats::gauge_header(&input)?, input })
        })
    }

    /// The format, as recognised from the content.
    pub fn format(&self) -> Format {
        self.header.format
    }

    /// The lattice.
    pub fn extents(&self) -> Extents {
        self.header.payload.extents
    }

    /// The precision of the file's numbers.
    pub fn precision(&self) -> FilePrecision {
        self.header.payload.precision()
    }

    /// The plaquette that the header states, as the mean of Re tr / 3.
    pub fn header_plaquette(&self) -> Option<f64> {
        self.header.plaquette
    }

    /// The checksum that the file stores, as one or two hexadecimal words.
    pub fn stored_checksum(&self) -> Option<String> {
        self.header.payload.checksum.map(|checksum| checksum.to_string())
    }

    /// What the file says of where its field came from.
    pub fn provenance(&self) -> &Provenance {
        &self.header.provenance
    }

    /// Reads the whole field, and verifies the checksum, plaquette and link trace that it stores.
    ///
    /// # Errors
    ///
    /// [`Cause::Mismatch`] if one of them is wrong, and [`Cause::Malformed`] if a file without them has
    /// its links evidently in another order, unless the options allow mismatches;
    /// [`Cause::NotFinite`] for a value that is NaN or infinite in `R`; [`Cause::OutOfMemory`];
    /// [`Cause::Io`].
    pub fn read<R: Real>(&self) -> Result<Field<R>, Error> {
        let (whole, survey) = self.survey_part(self.extents().into())?;
        let checksum = self.verify_checksum(whole.checksum)?;
        let mut field = whole.into_field(self.extents(), checksum);
        let plaquette =
            self.needs_plaquette().then(|| LinkMeans::of(field.extents, &field.values).plaquette);
        field.warnings.extend(self.verify_links(survey, plaquette, R::PRECISION)?);
        Ok(field)
    }

    /// Reads the links that start in a sub-lattice.
    ///
    /// Nothing that the file stores is verified here. Once all parts are in, call
    /// [`verify_checksum`](Self::verify_checksum) and [`verify_plaquette`](Self::verify_plaquette).
    ///
    /// # Errors
    ///
    /// [`Cause::BadSubLattice`] unless `part` lies within the lattice; [`Cause::NotFinite`] for a
    /// value that is NaN or infinite in `R`; [`Cause::OutOfMemory`]; [`Cause::Io`].
    pub fn read_part<R: Real>(&self, part: SubLattice) -> Result<Part<R>, Error> {
        let (mut links, survey) = self.survey_part(part)?;
        let mut concerns = self.concerns(survey);
        if part.extents != self.extents()
            && self.is_unverified()
            && let Some(plaquette) = sampled_plaquette(part.extents, &links.values)
        {
            let doubt = || doubts::of_order(&self.input, &self.header, plaquette, false);
            concerns.extend(naming(&self.input.path, doubt)?);
        }
        links.warnings.extend(concerns.into_iter().map(|concern| self.input.warning(concern)));
        Ok(links)
    }

    /// As [`read_part`](Self::read_part), for processes that judge their parts together. In place of
    /// warnings it gives a survey, for [`verify_links`](Self::verify_links).
    ///
    /// # Errors
    ///
    /// The errors of [`read_part`](Self::read_part).
    pub fn survey_part<R: Real>(&self, part: SubLattice) -> Result<(Part<R>, LinkSurvey), Error> {
        let links = naming(&self.input.path, || self.header.payload.read(&self.input, part))?;
        let survey = LinkSurvey::of(self.extents(), part, &links.values);
        Ok((links, survey))
    }

    /// Whether [`verify_links`](Self::verify_links) has a use for the plaquette.
    pub fn needs_plaquette(&self) -> bool {
        self.header.plaquette.is_some() || self.is_unverified()
    }

    /// Makes every check of [`read`](Self::read) but the checksum, from the sum of all parts' surveys
    /// and the `plaquette` of links held in `precision`.
    ///
    /// # Errors
    ///
    /// [`Cause::Mismatch`] and [`Cause::Malformed`], as from [`read`](Self::read).
    pub fn verify_links(
        &self,
        whole: LinkSurvey,
        plaquette: Option<f64>,
        precision: FilePrecision,
    ) -> Result<Vec<Warning>, Error> {
        naming(&self.input.path, || self.judge_links(whole, plaquette, precision))
    }

    /// Compares the stored checksum with the combination of parts that tile the lattice.
    ///
    /// # Errors
    ///
    /// [`Cause::IncompleteParts`] unless the parts cover every site once; [`Cause::Mismatch`] if
    /// the checksum is wrong and the options do not allow that.
    pub fn verify_checksum(&self, whole: ChecksumPart) -> Result<Check, Error> {
        naming(&self.input.path, || self.header.payload.verify_checksum(&self.input, whole))
    }

    /// Compares the header's plaquette with one `measured` on links held in `precision`.
    ///
    /// They may differ by 1e-6, or by 1e-11 for an openQCD file measured in f64.
    ///
    /// # Errors
    ///
    /// [`Cause::Mismatch`] if they differ by more and the options do not allow that.
    pub fn verify_plaquette(
        &self,
        measured: f64,
        precision: FilePrecision,
    ) -> Result<Check, Error> {
        naming(&self.input.path, || self.judge_plaquette(measured, precision))
    }

    /// Verifies and measures the field in one pass, with three time slices in memory.
    ///
    /// ```
    /// # use twisted_clover_io::{Extents, Format, GaugeFile, write_gauge};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("unit.ildg");
    /// # let unit = [1., 0., 0., 0., 1., 0., 0., 0., 1.].map(Into::into).repeat(4 * 16);
    /// # write_gauge::<f64>(&path, Format::Ildg, Extents::new(2, 2, 2, 2), &unit, &Default::default())?;
    /// let unit_field = GaugeFile::open(&path)?.info()?;
    /// assert_eq!((unit_field.plaquette, unit_field.su3_departure), (1.0, 0.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`read`](Self::read).
    pub fn info(&self) -> Result<GaugeInfo, Error> {
        self.inspect(|_, _, _| ()).map(|(info, _)| info)
    }

    /// As [`info`](Self::info). `change` gets each time slice with its survey, and the means are
    /// those of the links as it leaves them. It must keep the plaquette.
    pub(super) fn inspect(
        &self,
        mut change: impl FnMut(SubLattice, LinkSurvey, &mut [Complex<f64>]),
    ) -> Result<(GaugeInfo, LinkMeans), Error> {
        let input = &self.input;
        let payload = &self.header.payload;
        naming(&input.path, || {
            let mut whole = ChecksumPart::default();
            let mut surveys = Vec::new();
            let meter = input.options.listener.meter(payload.bytes());
            let means = LinkMeans::of_file(input, payload, &meter, |place, slice| {
                whole = whole.combine(slice.checksum);
                let survey = LinkSurvey::of(self.extents(), place, &slice.values);
                change(place, survey, &mut slice.values);
                surveys.push(survey);
            })?;
            let plaquette = means.plaquette;
            let survey = surveys.into_iter().sum();
            let checksum = payload.verify_checksum(input, whole)?;
            let mut warnings = Vec::from_iter(checksum.warning().cloned());
            warnings.extend(self.judge_links(survey, Some(plaquette), FilePrecision::F64)?);
            let info = GaugeInfo {
                format: self.format(),
                extents: self.extents(),
                precision: self.precision(),
                plaquette,
                su3_departure: survey.su3_departure(),
                checksum,
                warnings,
            };
            Ok((info, means))
        })
    }

    fn judge_plaquette(&self, measured: f64, precision: FilePrecision) -> Outcome<Check> {
        let Some(stored) = self.header.plaquette else { return Ok(Check::Absent) };
        let agrees = (stored - measured).abs() <= self.format().header_tolerance(precision);
        self.input.judge((!agrees).then_some(Mismatch::Plaquette { stored, measured }))
    }

    fn judge_links(
        &self,
        survey: LinkSurvey,
        plaquette: Option<f64>,
        precision: FilePrecision,
    ) -> Outcome<Vec<Warning>> {
        let mut concerns = self.concerns(survey);
        let mut checks = Vec::new();
        if let Some(plaquette) = plaquette {
            checks.push(self.judge_plaquette(plaquette, precision)?);
            if self.is_unverified() {
                let is_strict = !self.input.options.ignore_mismatch;
                concerns.extend(doubts::of_order(&self.input, &self.header, plaquette, is_strict)?);
            }
        }
        if let Some(stored) = self.header.link_trace {
            let measured = survey.link_trace();
            let agrees = (stored - measured).abs() <= self.format().header_tolerance(precision);
            checks.push(
                self.input.judge((!agrees).then_some(Mismatch::LinkTrace { stored, measured }))?,
            );
        }
        let warnings = concerns.into_iter().map(|concern| self.input.warning(concern));
        Ok(warnings.chain(checks.iter().filter_map(Check::warning).cloned()).collect())
    }

    fn is_unverified(&self) -> bool {
        self.header.plaquette.is_none() && self.header.payload.checksum.is_none()
    }

    fn concerns(&self, survey: LinkSurvey) -> Vec<Concern> {
        self.header.concern.clone().into_iter().chain(survey.concerns()).collect()
    }
}
