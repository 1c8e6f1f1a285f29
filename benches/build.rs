//! Records the compiler and the target, for reports.

use std::env;
use std::process::Command;

fn main() {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let version = Command::new(rustc)
        .arg("--version")
        .output()
        .expect("rustc runs")
        .stdout;
    println!(
        "cargo::rustc-env=GOMAP_COMPILER={}",
        String::from_utf8_lossy(&version).trim()
    );
    println!(
        "cargo::rustc-env=GOMAP_TARGET={}",
        env::var("TARGET").expect("cargo sets TARGET")
    );
    println!("cargo::rerun-if-changed=build.rs");
}
