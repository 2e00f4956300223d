//! What a file says of where its field came from.

use std::fmt::Display;

/// The most entries, and the longest name or text in bytes.
const MAX_ENTRIES: usize = 256;
const MAX_ENTRY_BYTES: usize = 1 << 16;
/// Escaped for XML, which can take five times as much, all entries still fit a record.
const MAX_BYTES: usize = 3 << 20;

/// Named texts that travel with a field: the descriptive keys of a NERSC header, such as
/// `SEQUENCE_NUMBER`, and LIME records such as `xlf-info` and `ildg-data-lfn`.
///
/// ```
/// use twisted_clover_io::{Provenance, WriteOptions};
///
/// let provenance = Provenance::new().with("SEQUENCE_NUMBER", 600);
/// assert_eq!(provenance.get("SEQUENCE_NUMBER"), Some("600"));
/// let options = WriteOptions::new().with_provenance(provenance);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance(Vec<(String, String)>);

impl Provenance {
    /// One with no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entry, or replaces that of the same name in any case.
    ///
    /// An entry is left out if its name is not of ASCII letters, digits and `_-.`, if its text is
    /// empty or either is over 64 KiB, or if there would be over 256 entries or 3 MiB in all.
    #[must_use]
    pub fn with(mut self, name: &str, text: impl Display) -> Self {
        self.set(name, &text.to_string());
        self
    }

    /// The text of the entry `name`, in any case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.entries().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, text)| text)
    }

    /// Each name with its text, in the order in which they came.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    pub(crate) fn set(&mut self, name: &str, text: &str) {
        let fits = |text: &str| (1..=MAX_ENTRY_BYTES).contains(&text.len());
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let others = self.entries().filter(|(known, _)| !known.eq_ignore_ascii_case(name));
        let bytes: usize =
            others.chain([(name, text)]).map(|(name, text)| name.len() + text.len()).sum();
        if !(is_plain && fits(name) && fits(text) && bytes <= MAX_BYTES) {
            return;
        }
        match self.0.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(index) => self.0[index].1 = text.to_owned(),
            None if self.0.len() < MAX_ENTRIES => self.0.push((name.to_owned(), text.to_owned())),
            None => {}
        }
    }
}

impl FromIterator<(String, String)> for Provenance {
    /// Adds each name and text as [`Self::with`] does.
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        entries.into_iter().fold(Self::new(), |all, (name, text)| all.with(&name, text))
    }
}
