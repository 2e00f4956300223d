//! What a file says of itself, whatever its format.

use super::frame::Fields;
use crate::check::Concern;
use crate::format::Format;
use crate::payload::Payload;
use crate::provenance::Provenance;

/// What a gauge file says of itself.
#[derive(Debug)]
pub(crate) struct GaugeHeader {
    pub(crate) format: Format,
    pub(crate) payload: Payload,
    /// Another way to lay out the same bytes, which only the plaquette can rule out.
    pub(crate) other_reading: Option<Payload>,
    pub(crate) plaquette: Option<f64>,
    pub(crate) link_trace: Option<f64>,
    pub(crate) provenance: Provenance,
    /// A choice made on opening, of which the user should hear.
    pub(crate) concern: Option<Concern>,
}

impl GaugeHeader {
    pub(super) fn new(format: Format, payload: Payload) -> Self {
        Self {
            format,
            payload,
            other_reading: None,
            plaquette: None,
            link_trace: None,
            provenance: Provenance::new(),
            concern: None,
        }
    }
}

/// What a spinor file says of itself.
#[derive(Debug)]
pub(crate) struct SpinorHeader {
    pub(crate) format: Format,
    pub(crate) fields: Fields,
    pub(crate) declared_type: Option<String>,
    pub(crate) provenance: Provenance,
}
