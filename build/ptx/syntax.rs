//! Just enough of PTX's syntax to tell the top-level items of LLVM's output apart.

use std::io;

/// A module, as its opening directives and the items after them.
pub(crate) struct Module<'a> {
    /// Everything up to and including the `.address_size` line.
    pub(crate) header: &'a str,
    /// In their order in the text, which has each name declared before it is used.
    pub(crate) items: Vec<Item<'a>>,
}

/// A kernel, a function, a function's declaration or a variable.
pub(crate) struct Item<'a> {
    pub(crate) name: &'a str,
    /// The text before the body, or all of it where there is none.
    pub(crate) signature: &'a str,
    /// The text from the line of the opening brace on.
    pub(crate) body: &'a str,
}

impl<'a> Module<'a> {
    pub(crate) fn parse(ptx: &'a str) -> io::Result<Self> {
        let last_directive = ptx.find("\n.address_size").ok_or_else(|| malformed("no header"))?;
        let header_end = ptx[last_directive + 1..].find('\n').map(|end| last_directive + end + 2);
        let (header, mut rest) = ptx.split_at(header_end.unwrap_or(ptx.len()));
        let mut items = Vec::new();
        while let Some((item, after)) = Item::take(rest)? {
            items.push(item);
            rest = after;
        }
        Ok(Self { header, items })
    }
}

impl<'a> Item<'a> {
    pub(crate) fn is_kernel(&self) -> bool {
        words(self.signature).any(|word| word == ".entry")
    }

    /// The first item of `text` and what follows it, or `None` if only comments are left.
    fn take(text: &'a str) -> io::Result<Option<(Self, &'a str)>> {
        let (mut start, mut body_start, mut end) = (None, None, 0);
        // Inline assembly and calls open blocks of their own, so braces have to be counted.
        let mut depth = 0;
        for line in text.split_inclusive('\n') {
            let line_start = end;
            end += line.len();
            let code = without_comment(line).trim_ascii();
            if code.is_empty() {
                continue;
            }
            let start = *start.get_or_insert(line_start);
            if code.starts_with('{') {
                body_start.get_or_insert(line_start);
            }
            depth += code.matches('{').count() as isize - code.matches('}').count() as isize;
            if depth == 0 && code.ends_with([';', '}']) {
                let (signature, body) =
                    text[start..end].split_at(body_start.unwrap_or(end) - start);
                let name = declared_name(signature).ok_or_else(|| malformed("a nameless item"))?;
                return Ok(Some((Self { name, signature, body }, &text[end..])));
            }
        }
        start.map_or(Ok(None), |_| Err(malformed("an unfinished item at its end")))
    }
}

/// The directives, opcodes, registers, numbers and names of `text`, comments left out.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let separates = |c| !matches!(c, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' | '%' | '.');
    text.lines()
        .flat_map(move |line| without_comment(line).split(separates))
        .filter(|word| !word.is_empty())
}

/// Whether `word` can be the name of an item.
pub(crate) fn is_name(word: &str) -> bool {
    !matches!(word.as_bytes(), [b'%' | b'0'..=b'9', ..]) && !word.contains('.')
}

/// The first name outside parentheses: a function's return value comes before its name.
fn declared_name(signature: &str) -> Option<&str> {
    signature.split(['(', ')']).step_by(2).flat_map(words).find(|word| is_name(word))
}

fn without_comment(line: &str) -> &str {
    // Searching for a character first is much quicker than for a string, and few lines have it.
    if line.contains('/') { line.split_once("//").map_or(line, |(code, _)| code) } else { line }
}

fn malformed(what: &str) -> io::Error {
    io::Error::other(format!("the PTX has {what}"))
}
