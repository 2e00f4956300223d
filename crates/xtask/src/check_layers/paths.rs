//! The paths that a file writes: in `use` items, in code, and in macros. Comments hold none.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{ExprPath, ItemMod, ItemUse, Macro, Path, UseTree, Visibility};

use super::sources::{ModulePath, SourceFile};

pub(super) struct WrittenPath {
    /// The module that it is written in, which may be an inline one.
    pub(super) scope: ModulePath,
    /// A glob ends in `*`.
    pub(super) segments: Vec<String>,
    /// The name that a `use` gives it.
    pub(super) binding: Option<String>,
}

pub(super) fn written_in(file: &SourceFile) -> Vec<WrittenPath> {
    let mut collector = Collector { scope: file.module.clone(), paths: Vec::new() };
    collector.visit_file(&file.syntax);
    collector.paths
}

struct Collector {
    scope: ModulePath,
    paths: Vec<WrittenPath>,
}

impl Collector {
    fn add(&mut self, segments: Vec<String>, binding: Option<String>) {
        self.paths.push(WrittenPath { scope: self.scope.clone(), segments, binding });
    }

    fn add_use_tree(&mut self, prefix: &[String], tree: &UseTree) {
        // `a::{self}` is `a`.
        let extended = |name: String| match name.as_str() {
            "self" if !prefix.is_empty() => prefix.to_vec(),
            _ => [prefix, &[name]].concat(),
        };
        match tree {
            UseTree::Path(step) => self.add_use_tree(&extended(step.ident.to_string()), &step.tree),
            UseTree::Name(leaf) => {
                let segments = extended(leaf.ident.to_string());
                let binding = segments.last().cloned();
                self.add(segments, binding);
            }
            UseTree::Rename(leaf) => {
                self.add(extended(leaf.ident.to_string()), Some(leaf.rename.to_string()));
            }
            UseTree::Glob(_) => self.add(extended("*".into()), None),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use_tree(prefix, tree);
                }
            }
        }
    }

    /// A macro's body has no grammar, so this tries for a path wherever one can start.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(group) = token {
                self.add_tokens(group.stream());
            } else if starts_with_separator(&tokens[at + 1..]) && !ends_in_separator(&tokens[..at])
            {
                if let Some(tree) = parse_start::<UseTree>(&tokens[at..]) {
                    self.add_use_tree(&[], &tree);
                } else if let Some(with_generics) = parse_start::<ExprPath>(&tokens[at..]) {
                    self.visit_path(&with_generics.path);
                }
            }
        }
    }
}

impl Visit<'_> for Collector {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.scope.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.scope.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        if item.leading_colon.is_none() {
            self.add_use_tree(&[], &item.tree);
        }
    }

    fn visit_path(&mut self, path: &Path) {
        // A single name is local, or has its `use`. A leading `::` is another crate's.
        if path.segments.len() > 1 && path.leading_colon.is_none() {
            self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect(), None);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, invocation: &Macro) {
        self.visit_path(&invocation.path);
        self.add_tokens(invocation.tokens.clone());
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn starts_with_separator(tokens: &[TokenTree]) -> bool {
    parse_start::<syn::Token![::]>(&tokens[..tokens.len().min(2)]).is_some()
}

fn ends_in_separator(tokens: &[TokenTree]) -> bool {
    starts_with_separator(&tokens[tokens.len().saturating_sub(2)..])
}

/// The `T` that the tokens start with, whatever follows it.
fn parse_start<T: Parse>(tokens: &[TokenTree]) -> Option<T> {
    let parser = |input: ParseStream<'_>| {
        let start = input.parse()?;
        input.parse::<TokenStream>()?;
        Ok(start)
    };
    parser.parse2(tokens.iter().cloned().collect()).ok()
}
