//! Saving and showing reports.

use gomap_bench::Report;

use crate::assert_refused;

/// Later releases must open this file too.
const SAVED: &str = include_str!("../fixtures/report-v1.json");

pub fn saved() -> Report {
    Report::from_json(SAVED).unwrap()
}

/// Checks for lines of the table, however their columns are padded.
#[track_caller]
pub fn assert_has_rows(report: &Report, rows: &[&str]) {
    let table = report.to_table();
    for row in rows {
        let is_row = |line: &str| line.split_whitespace().eq(row.split(' '));
        assert!(table.lines().any(is_row), "{row:?} is not in\n{table}");
    }
}

fn named(name: &str) -> Report {
    let quoted = serde_json::to_string(name).unwrap();
    Report::from_json(
        &SAVED
            .replace("\"default\"", &quoted)
            .replace("\"mutex\"", &quoted),
    )
    .unwrap()
}

#[test]
fn a_report_of_version_1_opens_and_survives_saving() {
    let report = saved();
    assert_eq!(
        (
            report.format_version,
            report.seed,
            report.workload.distinct_keys
        ),
        (1, 1, 100_000)
    );
    assert!(
        report
            .results
            .iter()
            .all(|it| it.rounds.len() == report.rounds)
    );
    assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    assert!(
        report
            .to_table()
            .contains(&format!("Recommendation: {}", report.recommendation.map))
    );
    assert_eq!(report.to_csv().lines().count(), 1 + report.results.len());
}

#[test]
fn other_files_and_damaged_reports_are_refused() {
    let with = |old: &str, new: &str| Report::from_json(&SAVED.replacen(old, new, 1));
    assert_refused(Report::from_json("{}"), &["not a report"]);
    assert_refused(
        Report::from_json(&SAVED[..SAVED.len() / 2]),
        &["not a report", "line"],
    );
    assert_refused(
        with("\"format_version\": 1", "\"format_version\": 2"),
        &["upgrade"],
    );
    assert_refused(with("\"cell\": 0", "\"cell\": 7"), &["damaged", "cell 7"]);
    assert_refused(
        with("\"name\": \"mutex\"", "\"name\": \"other\""),
        &["damaged", "mutex"],
    );
    assert_refused(
        with("\"ops_per_sec\": ", "\"ops_per_sec\": -"),
        &["damaged", "impossible"],
    );
}

#[test]
fn a_report_that_lacks_what_is_drawn_is_refused() {
    let refused = |damage: fn(&mut Report), cause| {
        let mut report = saved();
        damage(&mut report);
        assert_refused(Report::from_json(&report.to_json()), &["damaged", cause]);
    };
    refused(|it| it.cells.clear(), "no workloads");
    refused(|it| it.results.clear(), "no results");
    refused(|it| it.results[0].rounds.clear(), "no rounds");
    refused(|it| it.summaries[0].cells.push(1), "workload that it lacks");
    refused(
        |it| it.summaries[0].standings[0].map.clear(),
        "not of its results",
    );
}

#[test]
fn each_figure_is_shown_in_its_column_and_unit() {
    assert_has_rows(
        &saved(),
        &[
            "map M ops/s spread / best peer p50 p99 p99.9 worst B/entry keys",
            "sharded 23.3 ±6% 0.96 170 ns 441 ns 603 ns 77.3 µs 51.3 100,000",
        ],
    );
    let row = "\ndefault,2,1,same,sharded,23293873,22047223,24985508,170,441,603,77311,51.3,1.0000,100000,true,";
    let csv = saved().to_csv();
    assert!(
        csv.contains(row) && csv.matches(",true,").count() == 1,
        "{csv}"
    );
}

#[test]
fn a_formula_stays_text_in_the_csv() {
    for formula in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "=\"a\",b"] {
        let csv = named(formula).to_csv();
        let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
            .into_records()
            .map(Result::unwrap)
            .collect();
        assert!(rows.iter().flatten().all(|field| field != formula));
        assert_eq!(rows[0][0], format!("'{formula}"));
    }
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let table = named("\u{1b}[2Jgone").to_table();
    assert!(table.contains("gone") && !table.contains('\u{1b}'));
}

#[cfg(feature = "html")]
#[test]
fn the_page_has_its_charts_and_keeps_markup_as_text() {
    let page = named("<script>alert(1)</script>").to_html();
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
    assert!(!page.contains("src=") && !page.contains("href="));
    for title in ["Throughput", "Latency percentiles", "Memory"] {
        assert!(page.contains(&format!("<h2>{title}</h2>")), "{title}");
    }
    assert_eq!(page.matches("<svg").count(), 3);
}

#[cfg(feature = "html")]
#[test]
fn many_workloads_get_one_chart_of_their_mean_and_one_of_who_wins() {
    use crate::recommendation::{joined, with_rounds};

    let page = joined((0..6_u32).map(|cell| {
        let rival = if cell == 0 { 59 } else { 40 };
        let mut report = with_rounds(&[("sharded", &[60]), ("dashmap", &[rival])]);
        let pattern = report.cells[0].pattern.as_mut().unwrap();
        (pattern.skew, pattern.mix.insert) = ((cell % 2).into(), (cell / 2).into());
        report
    }))
    .to_html();
    for (text, times) in [
        ("<h2>Throughput</h2>", 1),
        ("The geometric mean over 6 workloads", 1),
        ("tie with dashmap", 1),
        ("1.50 × dashmap", 5),
    ] {
        assert_eq!(page.matches(text).count(), times, "{text}");
    }
}
