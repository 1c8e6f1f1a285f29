//! What the command reads and writes.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::{QUICK, assert_refused, compare, stdout_of};

fn small(arguments: &str) -> String {
    format!("{QUICK} --keys 100 --maps sharded,dashmap {arguments}")
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_missing_empty_or_binary_file_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    fs::write(folder.path().join("packed"), b"\x1f\x8b\x08\0\0").unwrap();
    let refused =
        |flags: &str, parts: &[&str]| assert_refused(&mut compare(folder.path(), flags), parts);
    for flag in ["--no-go --trace", "--no-go --workload", "--from"] {
        refused(&format!("{flag} absent"), &["absent", "os error 2"]);
        refused(&format!("{flag} empty"), &["empty: it is empty"]);
    }
    fs::write(folder.path().join("huge"), "#".repeat((1 << 20) + 1)).unwrap();
    refused("--no-go --workload huge", &["huge", "larger than 1 MiB"]);
    refused("--no-go --trace packed", &["packed", "binary"]);
    refused("--no-go --workload packed", &["packed", "UTF-8"]);
}

#[test]
fn a_saved_run_is_shown_again_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(
        folder.path().join("w.toml"),
        "\u{feff}name = \"<script>\"\r\nskew = 0\r\n",
    )
    .unwrap();
    let table = stdout_of(&mut compare(
        folder.path(),
        &small("--workload w.toml --json a.json --csv a.csv --html a.html"),
    ));

    assert_eq!(
        stdout_of(&mut compare(folder.path(), "--from a.json --html b.html")),
        table
    );
    assert_eq!(
        stdout_of(&mut compare(folder.path(), "--from a.json --format csv")),
        read("a.csv")
    );
    fs::write(
        folder.path().join("bom.json"),
        format!("\u{feff}{}", read("a.json")),
    )
    .unwrap();
    assert_refused(
        &mut compare(folder.path(), "--from bom.json --by memory"),
        &["no map has a figure for memory"],
    );
    let page = read("a.html");
    assert_eq!(read("b.html"), page);
    assert!(page.contains("Throughput against threads") && page.contains("Who wins"));
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn a_bad_output_path_is_refused_and_spoils_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log"), "1\n2\n").unwrap();
    fs::write(folder.path().join("old.json"), "old").unwrap();
    let locked = fs::File::create(folder.path().join("locked")).unwrap();
    let mut permissions = locked.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    locked.set_permissions(permissions).unwrap();
    for (flags, cause) in [
        ("--html locked", "read-only"),
        ("--html absent/page.html", "absent/page.html"),
        ("--html .", "folder"),
        ("--csv ./log", "already reads or writes"),
        ("--csv old.json", "already reads or writes"),
    ] {
        assert_refused(
            &mut compare(
                folder.path(),
                &format!("{QUICK} --trace log --json old.json {flags}"),
            ),
            &[cause],
        );
    }
    assert_eq!(names_in(folder.path()), ["locked", "log", "old.json"]);
    assert_eq!(
        fs::read_to_string(folder.path().join("old.json")).unwrap(),
        "old"
    );
}

#[test]
fn a_closed_pipe_ends_cleanly_and_the_file_is_still_saved() {
    let folder = tempfile::tempdir().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = compare(folder.path(), &small("--json run.json"))
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!(
        (
            output.status.code(),
            String::from_utf8_lossy(&output.stderr)
        ),
        (Some(0), "".into())
    );
    assert_eq!(names_in(folder.path()), ["run.json"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_the_old_file_alone() {
    use std::io::Write;
    use std::process::Command;

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("page.html"), "old").unwrap();
    let mut command = compare(
        folder.path(),
        "--no-go --trace - --time 60000 --html page.html",
    );
    let mut child = command
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // More than a pipe holds, so the command is under way when this returns.
    child
        .stdin
        .take()
        .unwrap()
        .write_all("1\n".repeat(1 << 20).as_bytes())
        .unwrap();
    assert!(
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -INT {}", child.id()))
            .status()
            .unwrap()
            .success()
    );

    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (
            output.status.code(),
            String::from_utf8_lossy(&output.stderr)
        ),
        (Some(130), "interrupted\n".into())
    );
    assert_eq!(names_in(folder.path()), ["page.html"]);
    assert_eq!(
        fs::read_to_string(folder.path().join("page.html")).unwrap(),
        "old"
    );
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through_and_the_file_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let real = folder.path().join("real.csv");
    fs::write(&real, "old").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, folder.path().join("link.csv")).unwrap();
    stdout_of(&mut compare(folder.path(), &small("--csv link.csv")));
    assert!(fs::read_to_string(&real).unwrap().starts_with("workload,"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
