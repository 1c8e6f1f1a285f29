use crate::{assert_in_order, gomap, run, stdout};

/// The cells of each drawn row with this label.
fn rows<'a>(picture: &'a str, label: &str) -> Vec<Vec<&'a str>> {
    let rows = picture.lines().filter_map(|line| line.split_once('|'));
    let labelled = rows.filter(|(name, _)| name.trim() == label);
    labelled
        .map(|(_, cells)| cells.split_terminator('|').map(str::trim).collect())
        .collect()
}

#[test]
fn draws_the_keys_that_the_user_gives() {
    let picture = stdout("inspect apple=red pear fig=a=b apple=green");
    assert_in_order(&picture, &["count 3  B 0", "bucket 0", "emptyRest"]);
    assert_eq!(
        rows(&picture, "key"),
        [["apple", "pear", "fig", "", "", "", "", ""]]
    );
    assert_eq!(
        rows(&picture, "value"),
        [["green", "1", "a=b", "", "", "", "", ""]]
    );
    assert_eq!(
        picture,
        stdout("inspect draw apple=red pear fig=a=b apple=green")
    );
    assert_ne!(
        picture,
        stdout("inspect apple=red pear fig=a=b apple=green --seed 2")
    );
}

#[test]
fn draws_each_key_once_in_the_middle_of_a_growth() {
    let picture = stdout("inspect --count 53");
    assert_in_order(
        &picture,
        &[
            "B 4",
            "(doubling)",
            "old bucket",
            "<- nevacuate",
            "bucket 15",
        ],
    );
    let mut keys = rows(&picture, "key").concat();
    keys.retain(|key| !key.is_empty());
    keys.sort_unstable_by_key(|key| key[1..].parse::<u8>().unwrap());
    assert_eq!(keys, (0..53).map(|i| format!("k{i}")).collect::<Vec<_>>());
}

#[test]
fn a_hint_sets_b() {
    assert_in_order(
        &stdout("inspect --hint 105 --count 0"),
        &["count 0  B 5 (32 buckets)"],
    );
}

#[test]
fn odd_keys_stay_text_and_stay_in_their_columns() {
    let picture = stdout(&format!("inspect \x1b[2J a\nb 日本語 {}", "x".repeat(99)));
    assert!(!picture.contains('\x1b'));
    assert_eq!(
        rows(&picture, "key")[0][..4],
        ["\\u{1b}[2J", "a\\nb", "日本語", "xxxxxxxxxxxxxxx~"]
    );
    let grid = picture.lines().filter(|line| line.contains('|'));
    let widths: Vec<_> = grid.map(console::measure_text_width).collect();
    assert_eq!(widths, [widths[0]; 3]);
}

#[test]
fn colour_adds_to_the_same_text() {
    let coloured = run(gomap("inspect grow").env("CLICOLOR_FORCE", "1")).stdout;
    let plain = stdout("inspect grow");
    assert!(coloured.contains('\x1b') && plain.is_ascii() && !plain.contains('\x1b'));
    assert_eq!(console::strip_ansi_codes(&coloured), plain);
    assert!(plain.lines().all(|line| line.len() <= 80));
}

#[test]
fn a_lookup_finds_every_key_wherever_it_lies() {
    let traces: Vec<_> = (0..53)
        .map(|i| stdout(&format!("inspect lookup k{i} --count 53")))
        .collect();
    for (i, trace) in traces.iter().enumerate() {
        assert_in_order(
            trace,
            &[
                &format!("holds \"k{i}\": found"),
                &format!("result: \"{i}\""),
            ],
        );
    }
    for step in ["has been evacuated", "has not been evacuated"] {
        assert!(traces.iter().any(|trace| trace.contains(step)), "{step}");
    }
    assert_in_order(
        &stdout("inspect lookup k25 --count 26"),
        &["follow the link to overflow 1", "overflow 1 cell 1 holds"],
    );
    assert_in_order(
        &stdout("inspect lookup z a b"),
        &["emptyRest, so stop", "result: absent"],
    );
    assert_in_order(&stdout("inspect lookup z --count 0"), &["result: absent"]);
}

#[test]
fn a_delete_shows_which_mark_it_leaves() {
    let inner = stdout("inspect delete b a b c");
    assert_in_order(
        &inner,
        &["mark cell 1 emptyOne", "Before", "After", "count 2"],
    );
    assert_eq!(rows(&inner, "tophash")[1][1], "[hole]");
    let last = stdout("inspect delete c a b c");
    assert_in_order(&last, &["mark cell 2 emptyRest"]);
    assert_eq!(rows(&last, "tophash")[1][2], "[.]");
}

#[test]
fn a_delete_in_mid_growth_evacuates_first() {
    for i in 0..27 {
        let trace = stdout(&format!("inspect delete k{i} --count 27"));
        assert_in_order(
            &trace,
            &[
                "evacuate old bucket",
                ": found",
                &format!("removed \"{i}\""),
                "count 26",
            ],
        );
    }
    let absent = stdout("inspect delete z --count 27");
    assert_in_order(
        &absent,
        &["evacuate old bucket", "result: absent", "count 27"],
    );
}

#[test]
fn ranges_start_in_different_places() {
    let trace = stdout("inspect range --count 800");
    let starts: Vec<_> = trace
        .lines()
        .filter_map(|line| Some(line.split_once(" starts at ")?.1))
        .collect();
    assert_eq!(starts.len(), 4);
    assert!(starts.iter().any(|start| *start != starts[0]), "{starts:?}");
    assert_eq!(
        trace.lines().last().unwrap().split_whitespace().count(),
        800
    );
}

#[test]
fn a_doubling_moves_every_entry_by_one_hash_bit() {
    let steps = stdout("inspect grow --count 40");
    assert_in_order(
        &steps,
        &[
            "count 52  B 3",
            "Write 1",
            "B 4",
            "old bucket 7",
            "Write 2",
            "has ended",
        ],
    );
    let (mut from, mut moves) = (0, 0);
    for line in steps.lines() {
        if let Some(index) = line.strip_prefix("  evacuate old bucket ") {
            from = index.parse().unwrap();
        } else if let Some((_, choice)) = line.split_once("hash bit 3 is ") {
            let (x, y) = (
                format!("0, so X: bucket {from} "),
                format!("1, so Y: bucket {} ", from + 8),
            );
            assert!(choice.starts_with(&x) || choice.starts_with(&y), "{line}");
            moves += 1;
        }
    }
    assert_eq!(moves, 52);
    assert_in_order(
        &stdout("inspect grow a"),
        &["count 8  B 0", "count 9  B 1", "has ended"],
    );
}

#[test]
fn a_same_size_growth_packs_the_chains() {
    for seed in 1..=5 {
        let steps = stdout(&format!("inspect same-size --seed {seed}"));
        assert_in_order(
            &steps,
            &[
                "B 2 (4 buckets)  noverflow 4",
                "hole",
                "flags 8",
                "old bucket 3",
                "has ended",
            ],
        );
        assert_eq!(steps.matches("same size, so X").count(), 12);
        let last_picture = &steps[steps.rfind("count ").unwrap()..steps.find("has ended").unwrap()];
        assert_in_order(last_picture, &["B 2 (4 buckets)  noverflow 0  flags 0"]);
        assert!(!last_picture.contains("hole"));
    }
}

#[test]
fn the_load_factor_table_is_within_2_percent_of_gos() {
    let table = stdout("inspect load-factor");
    let mut figures = 0;
    for row in table.lines().filter(|line| line.ends_with(')')) {
        let numbers = row
            .split_whitespace()
            .map(|word| word.trim_matches(['(', ')']).parse());
        let numbers: Vec<f64> = numbers.collect::<Result<_, _>>().unwrap();
        for pair in numbers[1..].chunks(2) {
            assert!((pair[0] / pair[1] - 1.0).abs() < 0.02, "{row}");
            figures += 1;
        }
    }
    assert_eq!(figures, 9 * 4);
}

#[test]
fn a_map_too_large_to_draw_is_refused() {
    for arguments in ["inspect --count 10001", "inspect grow --hint 99999999999"] {
        let run = run(&mut gomap(arguments));
        assert_eq!((run.status, run.stderr.lines().count()), (Some(1), 1));
        assert!(run.stderr.contains("the limit is 10000"));
    }
}

#[test]
fn follows_a_key_through_a_sync_map() {
    let story = stdout("inspect sync");
    let first_miss = story.lines().find(|line| line.starts_with("Load")).unwrap();
    let columns = Vec::from_iter(first_miss[26..].split_whitespace());
    assert_eq!(columns, ["0", "2", "yes", "1", "0"]);
    let calls = story.lines().skip(3).filter(|line| !line.starts_with(' '));
    let mut states: Vec<_> = calls.map(|line| line[13..26].trim()).collect();
    states.dedup();
    assert_eq!(
        states.join(", "),
        "in dirty, in read, nil, expunged, in read, nil, expunged, absent"
    );
}
