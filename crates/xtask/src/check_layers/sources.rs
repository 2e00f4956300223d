//! A crate's files and modules, found by following `mod` from its root under every `cfg`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Item, ItemMod, Lit, Meta, Token};

/// The names that lead from the crate's root to a module.
pub(super) type ModulePath = Vec<String>;

pub(super) struct SourceFile {
    /// Relative to the source folder.
    pub(super) name: PathBuf,
    pub(super) module: ModulePath,
    pub(super) syntax: syn::File,
}

pub(super) struct Sources {
    source_dir: PathBuf,
    pub(super) files: Vec<SourceFile>,
    /// The file that holds each module, or several if a `cfg` chooses.
    pub(super) modules: BTreeMap<ModulePath, Vec<PathBuf>>,
}

impl Sources {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let source_dir = root.parent().context("not a file")?;
        let mut sources =
            Self { source_dir: source_dir.into(), files: Vec::new(), modules: BTreeMap::new() };
        sources.add_file(root.strip_prefix(source_dir)?, &[], Path::new(""))?;
        Ok(sources)
    }

    /// `child_dir` is where the files of the module's children lie.
    fn add_file(&mut self, name: &Path, module: &[String], child_dir: &Path) -> Result<()> {
        let context = || format!("cannot read {}", name.display());
        let text = fs::read_to_string(self.source_dir.join(name)).with_context(context)?;
        let syntax = syn::parse_file(&text).with_context(context)?;
        self.add_module(name, module, &syntax.items, child_dir)?;
        self.files.push(SourceFile { name: name.into(), module: module.into(), syntax });
        Ok(())
    }

    fn add_module(
        &mut self,
        file: &Path,
        module: &[String],
        items: &[Item],
        child_dir: &Path,
    ) -> Result<()> {
        self.modules.entry(module.into()).or_default().push(file.into());
        for item in items {
            let Item::Mod(declaration) = item else { continue };
            let name = declaration.ident.to_string();
            let own_dir = child_dir.join(&name);
            let child = [module, &[name]].concat();
            match &declaration.content {
                Some((_, items)) => self.add_module(file, &child, items, &own_dir)?,
                None => self.add_declared(file, &child, declaration, &own_dir)?,
            }
        }
        Ok(())
    }

    /// Adds each file that `mod name;` in `parent` can stand for.
    fn add_declared(
        &mut self,
        parent: &Path,
        module: &[String],
        declaration: &ItemMod,
        own_dir: &Path,
    ) -> Result<()> {
        for name in [own_dir.with_extension("rs"), own_dir.join("mod.rs")] {
            if self.source_dir.join(&name).is_file() {
                self.add_file(&name, module, own_dir)?;
            }
        }
        for path in declaration.attrs.iter().flat_map(|attribute| paths_in(&attribute.meta)) {
            let name = parent.with_file_name(path);
            self.add_file(&name, module, name.parent().unwrap_or(own_dir))?;
        }
        ensure!(self.modules.contains_key(module), "`{}` has no file", module.join("::"));
        Ok(())
    }
}

/// The values of `path = "…"`, on its own or in `cfg_attr`.
fn paths_in(attribute: &Meta) -> Vec<String> {
    match attribute {
        Meta::NameValue(pair) if pair.path.is_ident("path") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => vec![path.value()],
            _ => Vec::new(),
        },
        Meta::List(list) if list.path.is_ident("cfg_attr") => {
            let arguments = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            arguments.iter().flatten().flat_map(paths_in).collect()
        }
        _ => Vec::new(),
    }
}
