//! Workloads do what they say, and bad ones are refused by name.

use gomap_bench::{Hasher, KeyType, Measurement, Mix, Settings, Source, Workload, maps, presets};

use crate::{assert_refused, changed, quick, small};

fn run(workload: Workload) -> Measurement {
    quick(vec![maps::mutex::<maps::Integers>()], vec![workload])
        .run()
        .unwrap()
        .results
        .remove(0)
}

fn file(text: &str) -> anyhow::Result<Vec<Workload>> {
    Settings::from_toml(text)?.workloads()
}

#[test]
fn the_hit_rate_is_the_one_asked_for() {
    assert_eq!(run(small("read=100")).hit_rate, Some(1.0));
    let rate = run(changed("read=90,insert=10", |it| it.hit_rate = 0.25))
        .hit_rate
        .unwrap();
    assert!((0.2..0.3).contains(&rate), "{rate}");
}

#[test]
fn churn_settles_at_its_balance() {
    let len = run(changed("read=60,insert=30,remove=10", |it| {
        it.keys = 10_000
    }))
    .final_len;
    assert!((7200..7800).contains(&len), "{len}");
}

#[test]
fn a_growing_map_ends_with_every_key() {
    for (keys, threads, batch) in [(1, 2, 1), (1001, 3, 1), (5000, 2, 64), (10, 2, 1024)] {
        let growing = changed("read=67,insert=33", |it| {
            (it.keys, it.growing) = (keys, true)
        });
        assert_eq!(
            run(Workload {
                threads,
                batch,
                ..growing
            })
            .final_len,
            keys as u64
        );
    }
}

#[test]
fn a_mix_that_is_mistyped_is_refused_by_name() {
    for (mix, cause) in [
        ("read=50,READ=50", "names read twice"),
        ("raed=100", "no \"raed\""),
        ("read=all", "not a number"),
    ] {
        assert_refused(mix.parse::<Mix>(), &[cause]);
    }
}

#[test]
fn every_preset_is_valid() {
    for preset in presets::ALL {
        preset
            .workloads()
            .iter()
            .try_for_each(Workload::validate)
            .unwrap();
    }
    assert_eq!(presets::named("grid").unwrap().len(), 24);
    assert_eq!(presets::named("SYNC-MAP").unwrap().len(), 24);
    assert_refused(presets::named("ycsb-e"), &["ycsb-e", "ycsb-f"]);
}

#[test]
fn cells_are_chosen_by_whole_parts_of_their_names() {
    let select =
        |filter: &str| presets::select(presets::named("grid").unwrap(), &[filter.to_owned()]);
    let names: Vec<_> = select("zipf/read")
        .unwrap()
        .into_iter()
        .map(|it| it.name)
        .collect();
    assert_eq!(names, ["1k/read/zipf", "100k/read/zipf", "3m/read/zipf"]);
    assert_refused(select("2k"), &["no cell matches \"2k\""]);
}

/// Later releases must open this file too.
#[test]
fn a_workload_file_of_version_1_opens() {
    let clean = include_str!("../fixtures/workload-v1.toml");
    for text in [clean.to_owned(), clean.replace('\n', "\r\n")] {
        let workloads = file(&text).unwrap();
        let threads: Vec<_> = workloads.iter().map(|it| it.threads).collect();
        assert_eq!(threads, [1, 2]);
        let workload = &workloads[0];
        assert_eq!(
            (
                &*workload.name,
                workload.value_bytes,
                workload.batch,
                workload.hasher
            ),
            ("sessions", 64, 16, Hasher::Own)
        );
        let Source::Pattern(pattern) = &workload.source else {
            panic!("{workload:?}")
        };
        assert_eq!(
            pattern.mix,
            Mix {
                read: 80.0,
                update: 12.5,
                insert: 5.0,
                remove: 2.5,
                ..Mix::default()
            }
        );
        assert_eq!(
            (
                pattern.keys,
                pattern.skew,
                pattern.hit_rate,
                pattern.key_type
            ),
            (2000, 0.7, 0.9, KeyType::String)
        );
    }
}

#[test]
fn bad_workload_files_are_refused_by_name() {
    let cases: [(&str, &[&str]); 16] = [
        ("keys = 5\nthraeds = 2", &["line 2", "thraeds"]),
        ("[mix]\nraed = 100", &["line 2", "raed"]),
        ("[mix]\nread = 90\ninsert = 5", &["mix adds up to 95"]),
        ("[mix]\nread = 110\ninsert = -10", &["mix's read"]),
        ("threads = 0", &["threads must be from 1"]),
        ("threads = [2, 5000]", &["threads", "1024", "5000"]),
        ("threads = []", &["threads", "empty"]),
        ("threads = \"two\"", &["line 1", "threads"]),
        ("keys = 0", &["keys must be"]),
        ("keys = 1000000000000", &["keys must be"]),
        ("skew = nan", &["skew must be"]),
        ("hit_rate = 90", &["hit rate must be from 0 to 1"]),
        (
            "growing = true\nmix = { read = 100 }",
            &["growing needs inserts"],
        ),
        ("preset = \"sync-map\"\nkeys = 5", &["keys does not apply"]),
        (
            "format_version = 2\nnew_field = 1",
            &["format_version is 2", "upgrade"],
        ),
        ("# nothing", &["sets nothing"]),
    ];
    for (text, parts) in cases {
        assert_refused(file(text), parts);
    }
}

#[test]
fn a_name_goes_to_one_workload_at_any_threads_but_not_to_a_sets_cells() {
    let flags = Settings {
        name: Some("mine".to_owned()),
        ..Settings::default()
    };
    let names = |text| {
        let workloads = flags.apply(file(text).unwrap()).unwrap();
        Vec::from_iter(workloads.into_iter().map(|it| it.name))
    };
    assert_eq!(names("threads = [1, 2]"), ["mine", "mine"]);
    assert_eq!(names("preset = \"grid\"")[0], "1k/read/uniform");
}

#[test]
fn a_flag_overrides_a_files_list() {
    let flags = Settings {
        threads: vec![3],
        ..Settings::default()
    };
    let workloads = flags.apply(file("threads = [1, 2]").unwrap()).unwrap();
    assert_eq!(
        workloads.iter().map(|it| it.threads).collect::<Vec<_>>(),
        [3]
    );
}

#[test]
fn a_race_too_large_for_the_machine_is_refused_at_once() {
    let huge = Workload {
        value_bytes: 1 << 20,
        ..changed("read=100", |it| it.keys = 100_000_000)
    };
    assert_refused(
        quick(vec![maps::mutex::<maps::Integers>()], vec![huge]).run(),
        &["GB of memory"],
    );
}
