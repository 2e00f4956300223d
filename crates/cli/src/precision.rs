//! Precisions on the command line.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use twisted_clover::InnerPrecision;
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover_io::FilePrecision;

/// The precision of fields on the device.
pub(crate) fn of_fields() -> impl TypedValueParser<Value = PrecisionTag> {
    one_of(Some)
}

/// The precision of the solver's iterations.
pub(crate) fn of_iterations() -> impl TypedValueParser<Value = InnerPrecision> {
    one_of(PrecisionTag::to_inner)
}

/// The precision of the numbers in a file.
pub(crate) fn of_files() -> impl TypedValueParser<Value = FilePrecision> {
    one_of(|precision| match precision {
        PrecisionTag::F64 => Some(FilePrecision::F64),
        PrecisionTag::F32 => Some(FilePrecision::F32),
        _ => None,
    })
}

/// Takes the name of each precision that has a `meaning`, and lists those names in the help.
fn one_of<T: Clone + Send + Sync + 'static>(
    meaning: fn(PrecisionTag) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    let all = || PrecisionTag::ALL.iter().copied();
    let names = all().filter(|&precision| meaning(precision).is_some()).map(spellings);
    PossibleValuesParser::new(names).try_map(move |name| {
        let named = all().find(|&precision| spellings(precision).matches(&name, true));
        named.and_then(meaning).ok_or("no such precision")
    })
}

/// A precision's name, and QUDA's word for it. QUDA's half precision is in fixed point.
fn spellings(precision: PrecisionTag) -> PossibleValue {
    let alias = match precision {
        PrecisionTag::F64 => Some("double"),
        PrecisionTag::F32 => Some("single"),
        PrecisionTag::Fixed16 => Some("half"),
        _ => None,
    };
    PossibleValue::new(precision.name()).aliases(alias)
}
