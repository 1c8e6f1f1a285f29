//! Saving and showing reports.

use gomap_bench::Report;

use crate::assert_refused;

/// Later releases must open this file too.
const SAVED: &str = include_str!("../fixtures/report-v1.json");

pub fn saved() -> Report {
    Report::from_json(SAVED).unwrap()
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
