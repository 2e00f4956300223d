//! Cuts a PTX module into one self-contained module for each kernel.

use std::collections::{BTreeSet, HashMap};
use std::io;

use super::syntax::{self, Item, Module};

/// Rust has no attribute for performance directives such as `.maxnreg`, and inline assembly reaches
/// only a kernel's body. So a kernel leaves them there in comments that begin like this.
const DIRECTIVE_COMMENT: &str = "// directive: ";

/// One kernel, with everything that it needs.
pub(crate) struct Kernel {
    /// The name of its `.entry`.
    pub(crate) name: String,
    /// A complete module.
    pub(crate) ptx: String,
}

/// The kernels of `ptx`, sorted by name. The time is linear in the input and output.
pub(crate) fn cut(ptx: &str) -> io::Result<Vec<Kernel>> {
    let Module { header, items } = Module::parse(ptx)?;
    let uses = direct_uses(&items);
    let mut kernels = Vec::new();
    for (index, entry) in items.iter().enumerate().filter(|(_, item)| item.is_kernel()) {
        let mut ptx = header.to_owned();
        for needed in reachable(index, &uses) {
            let Item { signature, body, .. } = items[needed];
            ptx.extend(["\n", signature]);
            if needed == index {
                ptx.extend(directives(body).into_iter().flat_map(|directive| [directive, "\n"]));
            }
            ptx += body;
        }
        kernels.push(Kernel { name: entry.name.to_owned(), ptx });
    }
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

/// For each item, the items that it names. A function's declaration and definition share a name.
fn direct_uses(items: &[Item]) -> Vec<BTreeSet<usize>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (index, item) in items.iter().enumerate() {
        by_name.entry(item.name).or_default().push(index);
    }
    let uses_of = |item: &Item| {
        let words = syntax::words(item.signature).chain(syntax::words(item.body));
        let names = words.filter(|word| syntax::is_name(word));
        names.filter_map(|name| by_name.get(name)).flatten().copied().collect()
    };
    items.iter().map(uses_of).collect()
}

fn reachable(start: usize, uses: &[BTreeSet<usize>]) -> BTreeSet<usize> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(item) = pending.pop() {
        if reached.insert(item) {
            pending.extend(&uses[item]);
        }
    }
    reached
}

/// A set, because inlining and unrolling can repeat a comment.
fn directives(body: &str) -> BTreeSet<&str> {
    body.lines().filter_map(|line| line.trim_ascii().strip_prefix(DIRECTIVE_COMMENT)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("sample.ptx");

    fn item_names(kernel: &Kernel) -> Vec<&str> {
        Module::parse(&kernel.ptx).unwrap().items.iter().map(|item| item.name).collect()
    }

    #[test]
    fn each_kernel_gets_the_header_and_exactly_what_it_reaches() {
        let [capped, printing] = &cut(SAMPLE).unwrap()[..] else { panic!("expected two kernels") };
        assert_eq!([&capped.name, &printing.name], ["capped", "printing"]);
        assert_eq!(item_names(capped), ["capped"]);
        assert_eq!(
            item_names(printing),
            ["vprintf", "report", "text_$_0", "table", "printing", "report"]
        );
        assert!(capped.ptx.contains(".version 6.3\n.target sm_75\n.address_size 64\n"));
    }

    #[test]
    fn directives_go_between_parameters_and_body_once() {
        let kernels = cut(SAMPLE).unwrap();
        assert!(kernels[0].ptx.contains("\n)\n.maxnreg 168\n.maxntid 128, 1, 1\n{\n"));
        assert!(!kernels[1].ptx.contains(".maxnreg"));
    }

    #[test]
    fn truncated_text_is_an_error() {
        assert!(cut("").is_err());
        assert!(cut(&SAMPLE[..SAMPLE.rfind("ret;").unwrap()]).is_err());
    }
}
