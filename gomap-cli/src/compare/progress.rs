//! The progress bar, and Ctrl-C.

use std::io::Read;
use std::process;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use gomap_bench::{Race, Report};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// 128 plus SIGINT, as shells report it.
const INTERRUPTED: i32 = 130;

/// A bar on standard error, if that is a terminal. It is redrawn between runs and never during one.
pub struct Display {
    bar: ProgressBar,
    /// Held while there is a temporary file, which an exit would leave behind.
    delicate: Arc<Mutex<()>>,
}

impl Display {
    /// Takes over Ctrl-C, so there can be only one.
    pub fn new() -> Result<Self> {
        let display = Self {
            bar: ProgressBar::new(0).with_finish(ProgressFinish::AndClear),
            delicate: Arc::default(),
        };
        let (bar, delicate) = (display.bar.clone(), display.delicate.clone());
        let handler = move || {
            let _held_to_the_end = delicate.lock();
            bar.finish_and_clear();
            crate::complain("interrupted");
            process::exit(INTERRUPTED);
        };
        ctrlc::set_handler(handler).context("cannot handle Ctrl-C")?;
        Ok(display)
    }

    /// Makes Ctrl-C wait for `work`.
    pub fn uninterrupted<T>(&self, work: impl FnOnce() -> T) -> T {
        let _held = self.delicate.lock();
        work()
    }

    fn style(&self, template: &str) {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.bar.set_style(style.progress_chars("=> "));
    }

    pub fn status(&self, message: &'static str) {
        self.style("{msg}");
        self.bar.set_message(message);
    }

    pub fn say(&self, line: &str) {
        self.bar.suspend(|| crate::complain(line));
    }

    pub fn reading(&self, input: impl Read) -> impl Read {
        self.style("reading the trace: {bytes}");
        self.bar.wrap_read(input)
    }

    pub fn run(&self, race: &Race) -> Result<Report> {
        self.status("preparing the maps");
        self.bar.reset();
        self.style("[{bar:30}] {percent:>3}% {elapsed:>3}  {wide_msg}");
        let report = race.run_with_progress(&mut |at| {
            self.bar.set_length(at.total as u64);
            self.bar.set_position(at.done as u64);
            self.bar
                .set_message(format!("{} on {}", at.map, at.workload.escape_debug()));
        });
        self.bar.finish_and_clear();
        report
    }
}

impl Drop for Display {
    /// The handler's copy of the bar lives on, so it would not clear itself.
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
