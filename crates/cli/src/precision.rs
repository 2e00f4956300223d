//! Precisions on the command line.

use clap::builder::{PossibleValuesParser, TypedValueParser};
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
    let names = all().filter(|&precision| meaning(precision).is_some()).map(PrecisionTag::name);
    PossibleValuesParser::new(names).try_map(move |name| {
        let named = all().find(|precision| precision.name() == name);
        named.and_then(meaning).ok_or("no such precision")
    })
}
