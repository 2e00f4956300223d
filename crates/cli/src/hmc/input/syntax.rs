//! The syntax of tmLQCD's input: lines of `key = value`, some of them in blocks from `BeginX` to `EndX`.

use anyhow::{Context, Result, anyhow, bail, ensure};

/// The keys outside all blocks, or those of one block.
#[derive(Default)]
pub(super) struct Block {
    /// What follows `Begin`, such as `Monomial`. It is empty outside all blocks.
    pub(super) name: String,
    /// The word after that, in upper case, such as `GAUGE`.
    pub(super) kind: String,
    pub(super) line: usize,
    /// The entries that nobody has taken yet.
    entries: Vec<Entry>,
    warnings: Vec<String>,
}

struct Entry {
    key: String,
    value: String,
    line: usize,
}

/// What the user should hear about an input that is accepted.
#[derive(Default)]
pub(crate) struct Remarks {
    /// The keys and blocks that change nothing here, each once.
    pub(crate) unused: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Remarks {
    pub(super) fn note_unused(&mut self, name: String) {
        if !self.unused.iter().any(|known| known.eq_ignore_ascii_case(&name)) {
            self.unused.push(name);
        }
    }
}

/// The keys outside all blocks, and the blocks.
pub(super) fn parse(text: &str) -> Result<(Block, Vec<Block>)> {
    let (mut outside, mut blocks, mut open) = (Block::default(), Vec::new(), None::<Block>);
    for (content, line) in text.lines().flat_map(|line| line.split('\r')).zip(1..) {
        let content = content.split('#').next().unwrap_or_default().trim();
        let (word, rest) = content.split_once(char::is_whitespace).unwrap_or((content, ""));
        if let Some((key, value)) = content.split_once('=') {
            let entry = Entry { key: key.trim().into(), value: value.trim().into(), line };
            open.as_mut().unwrap_or(&mut outside).entries.push(entry);
        } else if let Some(name) = after_prefix("Begin", word).filter(|name| !name.is_empty()) {
            let kind = rest.trim().to_uppercase();
            let block = Block { name: name.into(), kind, line, ..Block::default() };
            open.replace(block).map_or(Ok(()), Block::refuse_as_unclosed)?;
        } else if let Some(name) = after_prefix("End", word).filter(|_| rest.is_empty()) {
            let block =
                open.take().with_context(|| format!("line {line}: {word} ends no block"))?;
            ensure!(block.is(name), "line {line}: {word} does not end Begin{}", block.name);
            blocks.push(block);
        } else if !content.is_empty() {
            bail!("line {line}: expected `key = value`, not {}", quoted(content));
        }
    }
    open.map_or(Ok(()), Block::refuse_as_unclosed)?;
    Ok((outside, blocks))
}

fn after_prefix<'a>(prefix: &str, text: &'a str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The start of a user's text, without control characters.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

impl Block {
    pub(super) fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn refuse_as_unclosed(self) -> Result<()> {
        bail!("line {}: Begin{name} has no End{name}", self.line, name = self.name)
    }

    /// The value of `key`, in any case. Of several the last counts, as in tmLQCD.
    pub(super) fn take<T, E: AsRef<str>>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let mut last: Option<(T, Entry)> = None;
        for entry in self.entries.extract_if(.., |entry| entry.key.eq_ignore_ascii_case(key)) {
            let Entry { key, value, line } = &entry;
            let parsed = parse(value).map_err(|expected| {
                anyhow!("line {line}: {key} is {}: {}", quoted(value), expected.as_ref())
            })?;
            if let Some((_, earlier)) = last.filter(|(_, earlier)| earlier.value != *value) {
                self.warnings
                    .push(format!("line {line}: {key} replaces that of line {}", earlier.line));
            }
            last = Some((parsed, entry));
        }
        Ok(last.map(|(value, _)| value))
    }

    /// As [`Self::take`], for a key that has no safe default.
    pub(super) fn require<T, E: AsRef<str>>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T> {
        self.take(key, parse)?
            .with_context(|| format!("line {}: {} needs {key}", self.line, self.title()))
    }

    /// Refuses any key that is left, unless `unused` has it. A `*` there stands for any ending.
    pub(super) fn finish(self, unused: &[&str], remarks: &mut Remarks) -> Result<()> {
        for Entry { key, line, .. } in &self.entries {
            let matches = |pattern: &&str| match pattern.strip_suffix('*') {
                Some(start) => after_prefix(start, key).is_some(),
                None => pattern.eq_ignore_ascii_case(key),
            };
            let place = if self.name.is_empty() {
                "outside a block".into()
            } else {
                format!("in {}", self.title())
            };
            ensure!(unused.iter().any(matches), "line {line}: unknown key {} {place}", quoted(key));
            remarks.note_unused(key.clone());
        }
        remarks.warnings.extend(self.warnings);
        Ok(())
    }

    /// Such as `Monomial GAUGE`.
    pub(super) fn title(&self) -> String {
        format!("{} {}", self.name, self.kind).trim_end().to_owned()
    }
}

/// A parser of these words, in any case.
pub(super) fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        let words = || Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ");
        found.map(|choice| choice.1).ok_or_else(|| format!("expected one of {}", words()))
    }
}

pub(super) fn yes_or_no(text: &str) -> Result<bool, String> {
    one_of(&[("yes", true), ("no", false)])(text)
}

pub(super) fn text(text: &str) -> Result<String, &'static str> {
    let unquoted = text.trim_matches('"');
    if unquoted.is_empty() { Err("expected a name") } else { Ok(unquoted.to_owned()) }
}
