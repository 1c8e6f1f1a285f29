//! Building a Go program, and talking to a child process.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// A Go program, built in a folder that lasts as long as this does.
#[derive(Debug)]
pub struct Executable {
    folder: TempDir,
    version: String,
}

impl Executable {
    /// Builds `sources`, each a file's name and text, with the `go` command at this path, which must
    /// be 1.23 or later.
    ///
    /// # Errors
    ///
    /// If the command cannot be run, or the build fails.
    pub fn build(go: &Path, sources: &[(&str, &str)]) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a folder to build in")?;
        for (name, text) in [("go.mod", "module program\n\ngo 1.23\n")]
            .iter()
            .chain(sources)
        {
            fs::write(folder.path().join(name), text)?;
        }
        let run = |arguments: &[&str]| {
            let mut command = Command::new(go);
            command
                .arg(arguments[0])
                .arg("-C")
                .arg(folder.path())
                .args(&arguments[1..]);
            // This toolchain and no other, whatever project the user is in.
            command
                .env("GOTOOLCHAIN", "local")
                .env("GOWORK", "off")
                .env("GOFLAGS", "")
                .env("CGO_ENABLED", "0");
            let output = command.stdin(Stdio::null()).output()?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(
                output.status.success(),
                "`go {}` failed: {}",
                arguments[0],
                complaint.trim().replace('\n', "; ")
            );
            Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let version = run(&["env", "GOVERSION"])?;
        ensure!(version.contains("go1"), "it is not the go command");
        run(&["build", "-buildvcs=false", "."])?;
        Ok(Self { folder, version })
    }

    /// The version of Go that built it, such as `go1.23.12`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// A command that runs it.
    pub fn command(&self) -> Command {
        let name = format!("program{}", env::consts::EXE_SUFFIX);
        Command::new(self.folder.path().join(name))
    }
}

/// A child process that answers each request with a line. It is killed when this is dropped.
#[derive(Debug)]
pub struct Dialogue {
    child: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Dialogue {
    /// Starts the process.
    ///
    /// # Errors
    ///
    /// If it cannot be started.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let input = BufWriter::with_capacity(1 << 16, child.stdin.take().expect("it was piped"));
        let output = BufReader::new(child.stdout.take().expect("it was piped"));
        Ok(Self {
            child,
            input,
            output,
        })
    }

    /// Sends what `request` writes, and waits for the answer.
    ///
    /// # Errors
    ///
    /// If the process has ended.
    pub fn ask(
        &mut self,
        request: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<()>,
    ) -> Result<String> {
        let mut line = String::new();
        let sent = request(&mut self.input).and_then(|()| self.input.flush());
        let read = sent.and_then(|()| self.output.read_line(&mut line));
        // Not passed on as it is, since a broken pipe would pass for the user's own.
        ensure!(
            read.is_ok_and(|bytes| bytes > 0),
            "the child process ended early"
        );
        Ok(line)
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        // It may be gone already, and there is nothing to do about that.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
