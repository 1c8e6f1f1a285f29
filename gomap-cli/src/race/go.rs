//! Builds the Go twin of the racing programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Returns Go's version, and the program that it built in `folder`.
pub fn build(folder: &Path) -> Result<(String, PathBuf)> {
    let go = |args: &[&str]| {
        let run = Command::new("go").args(args).current_dir(folder).output();
        let run = run.context("`go` is not on the PATH")?;
        ensure!(
            run.status.success(),
            "{}",
            String::from_utf8_lossy(&run.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&run.stdout).trim().to_owned())
    };
    fs::write(folder.join("programs.go"), include_str!("programs.go"))?;
    go(&["build", "-o", "programs", "programs.go"])?;
    Ok((go(&["env", "GOVERSION"])?, folder.join("programs")))
}
