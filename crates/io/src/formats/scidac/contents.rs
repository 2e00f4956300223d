//! Gathering a LIME file's binary records, each with what the text records say of it.

use super::names::{
    CHECKSUM, ILDG_DATA, ILDG_FORMAT, PROPAGATOR_FORMAT, PROPAGATOR_TYPE, QIO_FILE, QIO_RECORD,
    SCIDAC_DATA, XLF_INFO,
};
use super::provenance;
use crate::checksum::{Algorithm, Checksum};
use crate::error::{Outcome, quoted};
use crate::formats::lime::{self, Record};
use crate::formats::text::{Named, Xml, trimmed};
use crate::input::Input;
use crate::payload::Layout;
use crate::{Cause, Extents, FieldKind, FilePrecision, Provenance};

/// Reading one of a record's spinors reads them all, so the time grows with the square of this.
const MAX_VECTORS: usize = 1024;

/// What a binary record is said to hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Field(FieldKind),
    /// Anything else that QIO stores, such as the scalar sources in a propagator file.
    Other,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Description {
    pub(super) content: Option<Content>,
    pub(super) extents: Option<Extents>,
    pub(super) precision: Option<FilePrecision>,
    /// The layout that goes with `content`, or `None` for the standard one.
    pub(super) layout: Option<Layout>,
}

impl Description {
    /// Fills the gaps from a description of lesser authority.
    fn or(self, other: Self) -> Self {
        Self {
            content: self.content.or(other.content),
            extents: self.extents.or(other.extents),
            precision: self.precision.or(other.precision),
            layout: if self.content.is_some() { self.layout } else { other.layout },
        }
    }
}

pub(super) struct Binary {
    pub(super) record: Record,
    pub(super) description: Description,
    pub(super) checksum: Option<Checksum>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) binaries: Vec<Binary>,
    pub(super) plaquette: Option<f64>,
    pub(super) declared_type: Option<String>,
    pub(super) provenance: Provenance,
}

impl Contents {
    pub(super) fn scan(input: &Input) -> Outcome<Self> {
        let records = lime::records(input)?;
        let mut contents =
            Self { provenance: provenance::read(input, &records)?, ..Self::default() };
        // What the latest record of each kind says of the data. It holds until the next such record.
        let [mut ildg, mut etmc, mut qio_record, mut qio_file] = [Description::default(); 4];
        let mut awaits_data = false;
        for record in records {
            let xml = || record.text(input).map(|text| Xml::new(&text));
            match record.name.as_str() {
                ILDG_FORMAT => ildg = ildg_format(&xml()?)?,
                PROPAGATOR_FORMAT | "etmc-source-format" => {
                    (etmc, awaits_data) = (lattice_format(&xml()?, FieldKind::Spinors)?, true);
                }
                QIO_RECORD => {
                    (qio_record, awaits_data) = (record_format(&xml()?)?, true);
                }
                QIO_FILE => qio_file = file_format(&xml()?)?,
                PROPAGATOR_TYPE | "source-type" => {
                    let text = trimmed(&record.text(input)?).to_owned();
                    contents.declared_type.get_or_insert(text);
                    etmc.content = Some(Content::Field(FieldKind::Spinors));
                }
                XLF_INFO => contents.plaquette = xlf_plaquette(&record.text(input)?),
                CHECKSUM => {
                    if let Some(binary) = contents.binaries.last_mut() {
                        binary.checksum.get_or_insert(checksum(&xml()?)?);
                    }
                }
                ILDG_DATA | SCIDAC_DATA => {
                    let description = etmc.or(qio_record).or(qio_file);
                    contents.binaries.push(Binary { record, description, checksum: None });
                    awaits_data = false;
                }
                name if name.ends_with("-xml") => record.check_text_length()?,
                _ => {}
            }
        }
        if awaits_data || contents.binaries.is_empty() {
            let cut = "the file is cut short or holds no field: a binary record is missing";
            return Err(Cause::Malformed(cut.into()));
        }
        contents.apply_ildg_format(ildg);
        Ok(contents)
    }

    /// ILDG's description may come after its data, and its record type alone suggests links.
    fn apply_ildg_format(&mut self, ildg: Description) {
        let links = Description { content: Some(Content::Field(FieldKind::Links)), ..ildg };
        for Binary { record, description, .. } in &mut self.binaries {
            if record.name == ILDG_DATA {
                *description = ildg.or(*description).or(links);
            } else if description.content.is_none_or(|content| Some(content) == links.content) {
                *description = ildg.or(*description);
            }
        }
    }
}

fn ildg_format(xml: &Xml) -> Outcome<Description> {
    match xml.text("field") {
        Some(field) if !field.eq_ignore_ascii_case("su3gauge") => {
            Err(Cause::other_group(format_args!("the field type {}", quoted(field))))
        }
        _ => {
            let layout = match xml.number::<u32>("rows")? {
                None | Some(3) => None,
                Some(2) => Some(Layout::TwoRows),
                Some(rows) => return Err(Cause::other_group(format_args!("links of {rows} rows"))),
            };
            Ok(Description { layout, ..lattice_format(xml, FieldKind::Links)? })
        }
    }
}

/// The tags that ILDG's and tmLQCD's format records share.
fn lattice_format(xml: &Xml, kind: FieldKind) -> Outcome<Description> {
    let bits = xml.number("precision")?;
    Ok(Description {
        content: Some(Content::Field(kind)),
        extents: xml.extents(["lx", "ly", "lz", "lt"])?,
        precision: FilePrecision::ALL.into_iter().find(|precision| Some(precision.bits()) == bits),
        layout: None,
    })
}

fn file_format(xml: &Xml) -> Outcome<Description> {
    let in_parts = xml.number::<u32>("volfmt")?.is_some_and(|format| format != 0)
        || xml.number::<u32>("multifile")?.is_some_and(|files| files > 1);
    if in_parts {
        let advice = "the file is one piece of a SciDAC field in several files: join them first";
        return Err(Cause::Unsupported(advice.into()));
    }
    let lengths = xml.parsed("dims", |text| {
        text.split_whitespace().map(|length| length.parse().ok()).collect::<Option<Vec<usize>>>()
    })?;
    let extents = lengths.map(<[usize; 4]>::try_from).transpose().map_err(|lengths| {
        Cause::Unsupported(format!("the lattice has {} dimensions, not 4", lengths.len()))
    })?;
    Ok(Description { extents: extents.map(Extents::from), ..Description::default() })
}

/// Goes by sizes, because each program has its own names for `datatype`.
fn record_format(xml: &Xml) -> Outcome<Description> {
    // A record without a colour index gives 0 or 1 as its number of colours.
    if let Some(colours) = xml.number::<i64>("colors")?.filter(|&count| count > 1 && count != 3) {
        return Err(Cause::other_group(format_args!("{colours} colours")));
    }
    let precision = match xml.text("precision") {
        Some("F") => Some(FilePrecision::F32),
        Some("D") => Some(FilePrecision::F64),
        _ => None,
    };
    let sizes = xml.number::<u64>("typesize")?.zip(xml.number::<u64>("datacount")?);
    let is_dirac = xml.text("spins").is_none_or(|spins| spins == "4");
    let layout = sizes.zip(precision).filter(|_| is_dirac);
    let layout =
        layout.map(|(sizes, precision)| shared_layout(sizes, precision)).transpose()?.flatten();
    let content = sizes.map(|sizes| match sizes {
        (72 | 144, 4) | (288 | 576, 1) => Content::Field(FieldKind::Links),
        (96 | 192, 1) => Content::Field(FieldKind::Spinors),
        _ if layout.is_some() => Content::Field(FieldKind::Spinors),
        _ => Content::Other,
    });
    Ok(Description { content, extents: None, precision, layout })
}

/// The layout of a record that has several spinors at each site.
fn shared_layout(
    (typesize, datacount): (u64, u64),
    precision: FilePrecision,
) -> Outcome<Option<Layout>> {
    let spinor_bytes = (FieldKind::Spinors.site_len() * precision.complex_bytes()) as u64;
    if (typesize, datacount) == (12 * spinor_bytes, 1) {
        return Ok(Some(Layout::Propagator { column: 0 }));
    }
    if typesize != spinor_bytes || datacount < 2 {
        return Ok(None);
    }
    if datacount > MAX_VECTORS as u64 {
        let limit = format!("a record has more than the limit of {MAX_VECTORS} spinors");
        return Err(Cause::Unsupported(limit));
    }
    Ok(Some(Layout::Vectors { count: datacount as usize, index: 0 }))
}

fn checksum(xml: &Xml) -> Outcome<Checksum> {
    let words = xml.hexadecimal("suma")?.zip(xml.hexadecimal("sumb")?);
    let words = words.ok_or_else(|| Cause::Malformed("a checksum record lacks its sums".into()))?;
    Ok(Checksum { algorithm: Algorithm::Scidac, words: words.into() })
}

/// The record is free text, so one without a readable plaquette is no error.
pub(super) fn xlf_plaquette(text: &str) -> Option<f64> {
    text.split("plaquette").skip(1).find_map(|rest| {
        let value = rest.trim_start().strip_prefix('=')?.trim_start();
        value.split(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c)).next()?.parse().ok()
    })
}
