//! Writing a report to a file, whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::{Builder, NamedTempFile};

/// A path that could be written when it was checked.
pub struct Destination {
    given: PathBuf,
    /// With links followed, so that the file is replaced and not a link to it.
    real: PathBuf,
    /// A device or a pipe, which is written to and never replaced.
    stream: bool,
}

impl Destination {
    /// `taken` holds the real paths of the command's other files, and gains this one.
    pub fn check(path: &Path, taken: &mut Vec<PathBuf>) -> Result<Self> {
        let mut check = || {
            ensure!(!path.is_dir(), "it is a folder");
            ensure!(path != Path::new("-"), "use --format to print it");
            if path.exists() && !path.is_file() {
                return Ok(Self {
                    given: path.to_owned(),
                    real: path.to_owned(),
                    stream: true,
                });
            }
            let real = if path.exists() {
                ensure!(
                    !path.metadata()?.permissions().readonly(),
                    "it is read-only"
                );
                path.canonicalize()?
            } else {
                let path = std::path::absolute(path)?;
                let named = path
                    .file_name()
                    .filter(|_| !path.to_string_lossy().ends_with(std::path::is_separator));
                let (folder, name) = path.parent().zip(named).context("it names no file")?;
                folder.canonicalize()?.join(name)
            };
            ensure!(
                !taken.contains(&real),
                "this command already reads or writes that file"
            );
            taken.push(real.clone());
            let destination = Self {
                given: path.to_owned(),
                real,
                stream: false,
            };
            destination.draft().map(|_| destination)
        };
        check().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let write = || {
            if self.stream {
                return Ok(fs::write(&self.real, text)?);
            }
            let mut draft = self.draft()?;
            draft.as_file_mut().write_all(text.as_bytes())?;
            if let Ok(old) = self.real.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.as_file().sync_all()?;
            draft.persist(&self.real).map_err(|failure| failure.error)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.given.display()))
    }

    /// A new file beside the real one, with a new file's usual permissions.
    fn draft(&self) -> Result<NamedTempFile> {
        let folder = self.real.parent().context("it is in no folder")?;
        Ok(Builder::new()
            .prefix(".gomap")
            .make_in(folder, |path| File::create_new(path))?)
    }
}
