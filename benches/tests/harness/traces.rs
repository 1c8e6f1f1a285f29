//! Traces as people have them.

use std::io::{self, Read};
use std::sync::Arc;

use gomap_bench::{KeyType, Source, Trace, TraceOptions, Workload, limits, maps};

use crate::{assert_refused, quick};

const TABLE: &str = "op,key\nset,1\nget,1\nget,2\nset,3\ndelete,1\nincr,4\nget,3\n";

fn read(text: impl AsRef<[u8]>) -> anyhow::Result<Trace> {
    read_with(text, |_| {})
}

fn read_with(
    text: impl AsRef<[u8]>,
    change: impl FnOnce(&mut TraceOptions),
) -> anyhow::Result<Trace> {
    let mut options = TraceOptions::default();
    change(&mut options);
    Trace::read(text.as_ref(), &options)
}

fn size(trace: &Trace) -> (usize, usize, KeyType) {
    (trace.operations(), trace.distinct_keys(), trace.key_type())
}

/// The length and the hit rate after a replay.
fn replay(trace: Trace, threads: usize) -> (u64, Option<f64>) {
    let workload = Workload {
        threads,
        ..Workload::new("trace", Source::Trace(Arc::new(trace)))
    };
    let result = quick(vec![maps::mutex::<maps::Integers>()], vec![workload])
        .run()
        .unwrap()
        .results
        .remove(0);
    (result.final_len, result.hit_rate)
}

#[test]
fn a_table_gives_the_same_replay_however_it_was_saved() {
    let rows = |change: &dyn Fn(&str, &str) -> String| {
        TABLE
            .lines()
            .map(|line| line.split_once(',').unwrap())
            .map(|(op, key)| change(op, key) + "\n")
            .collect::<String>()
    };
    let utf16 = format!("\u{feff}{TABLE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        TABLE.to_owned(),
        TABLE.trim_end().to_owned(),
        TABLE.replace('\n', "\r\n"),
        TABLE.replace('\n', "\r"),
        TABLE.replace('\n', "\n\n,\n  \n"),
        format!("\u{feff}{TABLE}"),
        TABLE.replace(',', ";"),
        TABLE.replace(',', "\t"),
        TABLE.replace(',', "|"),
        TABLE.replace(',', "  "),
        TABLE.to_uppercase(),
        TABLE.replace("op,key\n", ""),
        TABLE.replace("op,key", "what,which"),
        TABLE.replace("set,3", "op,key\nset,3"),
        format!("Cache log, 3 March\n\n{TABLE}"),
        format!("Cache log;\n{}", TABLE.replace(',', ";")),
        rows(&|op, key| format!("\"{op}\", \"{key}\"")),
        rows(&|op, key| format!("{key},{op},")),
        rows(&|op, key| format!("\"a, \"\"b\"\"\",{op},{key}")),
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf16]) {
        let text = String::from_utf8_lossy(&bytes);
        let trace = read(&bytes).unwrap_or_else(|error| panic!("{text:?}: {error:#}"));
        assert_eq!(size(&trace), (7, 4, KeyType::Integer), "{text:?}");
        assert_eq!(replay(trace, 1), (2, Some(2.0 / 3.0)), "{text:?}");
    }
}

#[test]
fn bare_keys_are_looked_up_and_inserted_on_a_miss() {
    assert_eq!(replay(read("5\n6\n5\n5\n").unwrap(), 1), (2, Some(0.5)));
    assert_eq!(replay(read("5\n6\n5\n5\n").unwrap(), 7).0, 2);
}

#[test]
fn preloading_stores_every_key_first() {
    let cold = read("get 1\nget 2\nset 3\n").unwrap();
    assert!(cold.notes()[0].contains("--preload"));
    assert_eq!(replay(cold, 1), (1, Some(0.0)));
    assert_eq!(
        replay(
            read_with("get 1\nget 2\nset 3\n", |it| it.preload = true).unwrap(),
            1
        ),
        (3, Some(1.0))
    );
}

#[test]
fn a_header_is_never_counted_as_a_key_in_silence() {
    for (text, operations, note) in [
        ("key\n1\n2\n", 2, "skipped line 1"),
        ("product\n1\n2\n", 2, "skipped line 1"),
        ("Product views\nsku\n1\n2\n3\n", 3, "skipped line 2"),
        (
            "op,time\nget,1\nset,2\n",
            2,
            "taken from the column \"time\"",
        ),
        ("Key\nann\nbob\n", 2, "skipped line 1"),
        (
            "customer\nann\nbob\nann\n",
            4,
            "line 1 (\"customer\") was counted as a key",
        ),
    ] {
        let trace = read(text).unwrap();
        assert_eq!(trace.operations(), operations, "{text:?}");
        assert!(
            trace.notes().iter().any(|it| it.contains(note)),
            "{text:?}: {:?}",
            trace.notes()
        );
    }
    assert!(read("ann\nbob\nann\n").unwrap().notes().is_empty());
    assert_eq!(
        read_with("customer\nann\n", |it| it.header = Some(true))
            .unwrap()
            .operations(),
        1
    );
    assert_eq!(
        read_with("key\nann\n", |it| it.header = Some(false))
            .unwrap()
            .operations(),
        2
    );
}

#[test]
fn columns_are_chosen_by_name_or_by_number() {
    let text = "when,user,page\n1,ann,home\n2,bob,home\n3,cy,shop\n";
    let keys = |column: &str| read_with(text, |it| it.key_column = column.parse().ok());
    assert_eq!(size(&keys("Page").unwrap()), (3, 2, KeyType::String));
    assert_eq!(size(&keys("1").unwrap()), (3, 3, KeyType::Integer));
    assert_refused(
        keys("host"),
        &["no column named \"host\"", "when, user, page"],
    );
    assert_refused(keys("9"), &["column 9"]);
    assert_refused(read(text), &["--key-column"]);
    assert_refused(
        read_with(TABLE, |it| it.key_column = "op".parse().ok()),
        &["both the operation and the key"],
    );
    let whole_lines = read_with("a,1\na,2\n", |it| it.separator = "none".parse().ok());
    assert_eq!(size(&whole_lines.unwrap()), (2, 2, KeyType::String));
}

#[test]
fn keys_that_are_spelt_differently_stay_different() {
    assert_eq!(
        size(&read("7\n007\n7\n+7\n").unwrap()),
        (4, 3, KeyType::String)
    );
    assert_eq!(
        size(&read("-1\n1\n-1\n").unwrap()),
        (3, 2, KeyType::Integer)
    );
    assert_eq!(
        size(&read("-1\n18446744073709551615\n-1\n").unwrap()),
        (3, 2, KeyType::String)
    );
    assert_eq!(
        size(&read("\"a,b\"\n\"a,c\"\n\"a,b\"\n").unwrap()),
        (3, 2, KeyType::String)
    );
    assert_eq!(size(&read("-1\nx\n-1\n".repeat(9)).unwrap()).1, 2);
    let late = read("1\n2\n".repeat(500) + "x\n1\n").unwrap();
    assert_eq!(size(&late), (1002, 3, KeyType::String));
    assert!(late.notes()[0].contains("line 1001"));
}

#[test]
fn bad_traces_are_refused_with_the_line_and_the_cause() {
    let cases: [(&[u8], &[&str]); 11] = [
        (b"", &["empty"]),
        (b"\n \r\n", &["empty"]),
        (b"op,key\n", &["no accesses"]),
        (b"\xfd7zXZ\0\0", &["line 1", "binary"]),
        (b"a\nb\0\n", &["line 2", "binary"]),
        (b"op,key\r\nget,1\r\nfrob,2\r\n", &["line 3"]),
        (b"a\ncaf\xe9\n", &["line 2", "UTF-8"]),
        (
            b"op,key\nget,1\nfrob,2\n",
            &["line 3", "\"frob\" is not an operation"],
        ),
        (b"op,key\nget,1\nget\nget,2\nget,3\n", &["line 3", "no key"]),
        (
            b"op,key\nget,a\nget,b,c\nget,a\n",
            &["line 3", "more than the 2 columns"],
        ),
        (b"op,key\nget,\"a\nget,b\nget,c\n", &["line 2", "quote"]),
    ];
    for (text, parts) in cases {
        assert_refused(read(text), parts);
    }
    assert_refused(
        read_with("1\n2\n3\nx\n", |it| it.key_type = Some(KeyType::Integer)),
        &["line 4", "integer"],
    );
}

#[test]
fn reading_stops_at_each_limit() {
    let options = TraceOptions {
        max_lines: 1000,
        ..TraceOptions::default()
    };
    assert_refused(
        Trace::read(io::repeat(b'a'), &options),
        &["line 1", "longer than 65,536 bytes"],
    );
    assert_refused(
        Trace::read(b"1\n".chain(io::repeat(b'\n')), &options),
        &["over 1,000 lines"],
    );
    assert_refused(
        read_with("1\n2\n1\n3\n", |it| it.max_keys = 2),
        &["line 4", "over 2 distinct keys"],
    );
    assert_eq!(
        read("a".repeat(limits::LINE_BYTES)).unwrap().operations(),
        1
    );
}
