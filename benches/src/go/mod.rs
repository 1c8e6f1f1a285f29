//! Real Go, as more maps in the race.
//!
//! A small Go program is built with the caller's toolchain, and runs as a child process for each of
//! Go's two maps. It is sent the very tapes that the Rust maps get, and is refereed as they are.

mod executable;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::engine::{Census, Outcome, Pace, Player, Script, Tally, Tape, latency_histogram};
use crate::{Entrant, Role};
pub use executable::{Dialogue, Executable};

const SOURCES: [(&str, &str); 4] = [
    ("main.go", include_str!("main.go")),
    ("maps.go", include_str!("maps.go")),
    ("play.go", include_str!("play.go")),
    ("values.go", include_str!("values.go")),
];

/// Builds the Go program with the `go` command at this path, which must be 1.23 or later, and gives
/// its two maps: `go1.23-rwmutex` and `go1.23-sync`, say.
///
/// # Errors
///
/// If the command cannot be run, or the build fails.
pub fn entrants(go: &Path) -> Result<Vec<Entrant>> {
    let program = Executable::build(go, &SOURCES)?;
    let version = program.version();
    let release: Vec<_> = version.split(['.', ' ']).take(2).collect();
    let maps = [("rwmutex", "RWMutex around a map"), ("sync", "sync.Map")];
    let entrants = maps.into_iter().map(|(map, about)| {
        let process = Arc::new(Mutex::new(Process::start(&program, map)?));
        let recruit = move || Box::new(GoPlayer(process.clone())) as _;
        let mut entrant =
            Entrant::new(&format!("{}-{map}", release.join("."))).remote(Arc::new(recruit));
        entrant.info.role = Role::Go;
        entrant.info.about = format!("{about}, {version}");
        Ok(entrant)
    });
    entrants.collect()
}

/// Takes a line of JSON, and any tapes after it, and answers with a line. It ends with its input.
struct Process {
    dialogue: Dialogue,
    script: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    tally: Tally,
    census: Census,
    operations: u64,
    nanoseconds: u64,
    cursors: Vec<usize>,
    /// Pairs of nanoseconds and how many calls took them.
    latency: Vec<(u64, u64)>,
    bytes: u64,
}

impl Process {
    fn start(program: &Executable, map: &str) -> Result<Self> {
        let dialogue = Dialogue::start(program.command().arg(map))?;
        Ok(Self {
            dialogue,
            script: None,
        })
    }

    fn ask(&mut self, request: &Value, tapes: &[&Tape]) -> Result<Reply> {
        let line = self
            .dialogue
            .ask(|input| Self::send(input, request, tapes))?;
        Ok(serde_json::from_str(&line)?)
    }

    fn send(input: &mut impl Write, request: &Value, tapes: &[&Tape]) -> io::Result<()> {
        writeln!(input, "{request}")?;
        for (index, tape) in tapes.iter().enumerate() {
            let repeats = index > 0 && Arc::ptr_eq(&tape.strings, &tapes[index - 1].strings);
            let strings = if repeats { &[][..] } else { &tape.strings };
            for len in [tape.ops.len(), tape.keys.len(), strings.len()] {
                input.write_all(&(len as u64).to_le_bytes())?;
            }
            tape.ops
                .iter()
                .try_for_each(|&op| input.write_all(&[op as u8]))?;
            tape.keys
                .iter()
                .try_for_each(|key| input.write_all(&key.to_le_bytes()))?;
            for string in strings {
                input.write_all(&(string.len() as u64).to_le_bytes())?;
                input.write_all(string.as_bytes())?;
            }
        }
        Ok(())
    }

    fn ask_about(&mut self, script: &Script, request: &Value) -> Result<Reply> {
        if self.script != Some(script.id) {
            let (key_type, value_type) = script.calls.types();
            let load = json!({
                "do": "load", "key_type": key_type, "value_type": value_type, "value_bytes": script.value_bytes,
                "capacity": script.capacity, "setup": script.setup.len(), "threads": script.tapes.len(),
                "step": script.step, "batch": script.batch, "loops": script.loops,
            });
            self.ask(
                &load,
                &script.setup.iter().chain(&script.tapes).collect::<Vec<_>>(),
            )?;
            self.script = Some(script.id);
        }
        self.ask(request, &[])
    }
}

struct GoPlayer(Arc<Mutex<Process>>);

impl Player for GoPlayer {
    fn reset(&mut self, script: &Script) -> Result<Tally> {
        Ok(self
            .0
            .lock()
            .ask_about(script, &json!({ "do": "reset" }))?
            .tally)
    }

    fn play(&mut self, script: &Script, pace: Pace, cursors: &mut [usize]) -> Result<Outcome> {
        let request = json!({
            "do": "play", "cursors": cursors, "time_each_call": pace.time_each_call,
            "warm_up": pace.warm_up.as_nanos() as u64, "time": pace.time.map_or(0, |it| it.as_nanos().max(1) as u64),
        });
        let reply = self.0.lock().ask_about(script, &request)?;
        cursors.copy_from_slice(&reply.cursors);
        let latency = pace.time_each_call.then(|| {
            let mut histogram = latency_histogram();
            reply.latency.iter().for_each(|&(nanoseconds, calls)| {
                histogram.saturating_record_n(nanoseconds, calls)
            });
            histogram
        });
        Ok(Outcome {
            tally: reply.tally,
            operations: reply.operations,
            elapsed: Duration::from_nanos(reply.nanoseconds),
            latency,
        })
    }

    fn census(&mut self) -> Result<Census> {
        Ok(self.0.lock().ask(&json!({ "do": "census" }), &[])?.census)
    }

    fn release(&mut self) -> Result<()> {
        self.0
            .lock()
            .ask(&json!({ "do": "release" }), &[])
            .map(drop)
    }

    fn weigh(&mut self, script: &Script, _: usize) -> Result<Option<f64>> {
        // Go counts its live heap to the byte, so one copy is enough.
        let Reply { bytes, census, .. } =
            self.0.lock().ask_about(script, &json!({ "do": "weigh" }))?;
        Ok((bytes > 0 && census.len > 0).then(|| bytes as f64 / census.len as f64))
    }
}
