//! Values in text headers and in XML records.

use std::str::FromStr;

use twisted_clover_site::Extents;

use crate::error::{Cause, Outcome, quoted};

/// The longest text header or XML record.
pub(super) const MAX_TEXT: u64 = 16 << 20;

pub(super) fn too_long(what: &str) -> Cause {
    Cause::Unsupported(format!("{what} is longer than the limit of 16 MiB"))
}

/// Strips white space, the NULs with which C programs end text, and an editor's byte-order mark.
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}'))
}

/// Text that gives values by name.
pub(super) trait Named {
    /// The trimmed value of `name`, unless it is missing or empty.
    fn text(&self, name: &str) -> Option<&str>;

    fn parsed<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Outcome<Option<T>> {
        let unreadable =
            |text| Cause::Malformed(format!("the header's {name} is unreadable: {}", quoted(text)));
        self.text(name).map(|text| parse(text).ok_or_else(|| unreadable(text))).transpose()
    }

    fn number<T: FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        self.parsed(name, |text| text.parse().ok())
    }

    fn hexadecimal(&self, name: &str) -> Outcome<Option<u32>> {
        self.parsed(name, |text| {
            let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
            u32::from_str_radix(digits, 16).ok()
        })
    }

    /// The extents whose x, y, z and t have these `names`, if all four are there.
    fn extents(&self, names: [&str; 4]) -> Outcome<Option<Extents>> {
        let [x, y, z, t] = names.map(|name| self.number(name));
        Ok(x?.zip(y?).zip(z?.zip(t?)).map(|((x, y), (z, t))| Extents::new(x, y, z, t)))
    }
}

/// An XML record. Real ones are often not well-formed, so an XML parser would refuse them.
pub(super) struct Xml(String);

impl Xml {
    pub(super) fn new(text: &str) -> Self {
        let mut pieces = text.split("<!--");
        let first = pieces.next().into_iter();
        let after_comments = pieces.filter_map(|piece| Some(piece.split_once("-->")?.1));
        Self(first.chain(after_comments).collect())
    }
}

impl Named for Xml {
    fn text(&self, name: &str) -> Option<&str> {
        self.0.split('<').skip(1).find_map(|element| {
            let (tag, content) = element.split_once('>')?;
            let local_name = tag.split_whitespace().next()?.rsplit(':').next()?;
            let opens = local_name == name && !tag.starts_with('/');
            Some(trimmed(content)).filter(|content| opens && !content.is_empty())
        })
    }
}

/// Lines of `KEY = VALUE`, with keys in any case. Of a repeated key the last value counts.
pub(super) struct KeyValues<'a>(pub(super) &'a str);

impl KeyValues<'_> {
    pub(super) fn pairs(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        let pairs = self.0.lines().filter_map(|line| line.split_once('='));
        pairs.map(|(key, value)| (trimmed(key), trimmed(value)))
    }
}

/// `KEY = VALUE` and a newline, with the value's own lines joined.
pub(super) fn key_value_line(key: &str, value: &str) -> String {
    format!("{key} = {}\n", value.replace(char::is_control, " "))
}

impl Named for KeyValues<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        let mut pairs = self.pairs().filter(|(_, value)| !value.is_empty());
        pairs.rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}
