//! A report as headed tables of text, which the terminal and the HTML page both show.

use super::summary::BEST_PEER;
use super::{Cell, Latency, Measurement, Report, Summary};
use crate::entrant::Role;
use crate::text::{count, duration, figure, grouped, millions};
use crate::workload::Hasher;

/// Up to this many workloads, each gets a full table of its own.
pub(super) const DETAILED_CELLS: usize = 4;

pub(super) struct Section {
    pub title: String,
    pub caption: String,
    pub columns: Vec<Column>,
}

pub(super) struct Column {
    pub heading: String,
    pub numeric: bool,
    pub cells: Vec<Option<String>>,
}

impl Section {
    fn new(title: String, caption: String) -> Self {
        Self {
            title,
            caption,
            columns: Vec::new(),
        }
    }

    fn words(&mut self, heading: &str, cells: impl Iterator<Item = Option<String>>) {
        self.push(heading, false, cells.collect());
    }

    fn numbers(&mut self, heading: &str, cells: impl Iterator<Item = Option<String>>) {
        self.push(heading, true, cells.collect());
    }

    /// A column with nothing in it is left out.
    fn push(&mut self, heading: &str, numeric: bool, cells: Vec<Option<String>>) {
        if cells.iter().any(Option::is_some) {
            self.columns.push(Column {
                heading: heading.to_owned(),
                numeric,
                cells,
            });
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> {
        let height = self.columns.first().map_or(0, |column| column.cells.len());
        (0..height).map(|row| {
            self.columns
                .iter()
                .map(|it| it.cells[row].as_deref().unwrap_or("-"))
                .collect()
        })
    }
}

pub(super) fn conditions(hasher: Hasher, batch: usize) -> String {
    let calls = if batch == 1 {
        "single calls".to_owned()
    } else {
        format!("batches of {}", grouped(batch as u64))
    };
    let hasher = if hasher == Hasher::Same {
        "the same hasher"
    } else {
        "each map's own hasher"
    };
    format!("{calls}, {hasher}")
}

impl Cell {
    pub(super) fn title(&self) -> String {
        format!(
            "{}: {}, {}",
            self.name,
            count(self.threads, "thread"),
            conditions(self.hasher, self.batch)
        )
    }
}

impl Report {
    /// The machine and the effort, in a line.
    pub(super) fn byline(&self) -> String {
        let machine = &self.environment;
        format!(
            "{}, {}; {}; median of {} of {} ms; seed {}",
            machine.cpu,
            count(machine.cores, "core"),
            machine.compiler.split(" (").next().unwrap_or_default(),
            count(self.rounds, "round"),
            (self.run_ms * 1e3).round() / 1e3,
            self.seed
        )
    }

    pub(super) fn verdict(&self) -> String {
        let pick = &self.recommendation;
        format!(
            "Recommendation: {}{}",
            pick.map,
            if pick.tie { " (tie)" } else { "" }
        )
    }

    pub(super) fn sections(&self) -> Vec<Section> {
        let detailed =
            |result: &Measurement| result.latency_ns.is_some() || result.bytes_per_entry.is_some();
        let summaries = Vec::from_iter(self.summaries.iter().filter(|it| it.cells.len() > 1));
        let mut sections = Vec::new();
        if self.cells.len() <= DETAILED_CELLS
            || summaries.is_empty()
            || self.results.iter().any(detailed)
        {
            sections.extend((0..self.cells.len()).map(|cell| self.ranking(cell)));
        }
        for summary in summaries {
            sections.push(self.throughputs(summary));
            sections.extend(self.ratios(summary));
            sections.push(self.standings(summary));
        }
        sections
    }

    /// Marks the maps that are there only for scale.
    pub(super) fn label(&self, map: &str) -> String {
        let for_scale = self
            .maps
            .iter()
            .any(|it| it.name == map && !it.role.can_be_recommended());
        if for_scale {
            format!("({map})")
        } else {
            map.to_owned()
        }
    }

    fn ranking(&self, index: usize) -> Section {
        let cell = &self.cells[index];
        let mut section = Section::new(cell.title(), cell.description.clone());
        let each = |show: &dyn Fn(&Measurement) -> Option<String>| {
            self.results_in(index)
                .map(show)
                .collect::<Vec<_>>()
                .into_iter()
        };
        section.words("map", each(&|it| Some(self.label(&it.map))));
        section.numbers("M ops/s", each(&|it| Some(millions(it.ops_per_sec))));
        section.numbers(
            "spread",
            each(&|it| {
                (it.rounds.len() > 1).then(|| format!("±{:.0}%", it.relative_spread() * 100.0))
            }),
        );
        section.numbers(
            "/ best peer",
            each(&|it| self.ratio(index, &it.map, BEST_PEER).map(figure)),
        );
        for (place, heading) in Latency::NAMES.into_iter().enumerate() {
            section.numbers(
                heading,
                each(&|it| {
                    it.latency_ns
                        .map(Latency::percentiles)
                        .map(|all| duration(all[place]))
                }),
            );
        }
        section.numbers("B/entry", each(&|it| it.bytes_per_entry.map(figure)));
        section.numbers("keys", each(&|it| Some(grouped(it.final_len))));
        section
    }

    fn section_on(&self, summary: &Summary, what: &str, caption: &str) -> Section {
        let conditions = conditions(summary.hasher, summary.batch);
        let title = format!("{}: {what}, {conditions}", self.workload.name);
        Section::new(title, caption.to_owned())
    }

    fn by_workload(&self, summary: &Summary, what: &str, caption: &str) -> Section {
        let mut section = self.section_on(summary, what, caption);
        section.words(
            "workload",
            summary
                .cells
                .iter()
                .map(|&cell| Some(self.cell_label(cell))),
        );
        section
    }

    fn throughputs(&self, summary: &Summary) -> Section {
        let mut section =
            self.by_workload(summary, "throughput", "Millions of operations a second");
        for map in &self.maps {
            let speeds = summary
                .cells
                .iter()
                .map(|&cell| self.speed(cell, &map.name).map(millions));
            section.numbers(&self.label(&map.name), speeds);
        }
        section
    }

    /// Each of gomap's and the caller's maps against the best peer and Go's sync.Map, loss or win.
    fn ratios(&self, summary: &Summary) -> Option<Section> {
        let mut section = self.by_workload(summary, "ratios", "Times as fast, in each workload");
        let go = self
            .maps
            .iter()
            .filter(|it| it.role == Role::Go && it.name.ends_with("-sync"));
        let rivals: Vec<_> = [BEST_PEER]
            .into_iter()
            .chain(go.map(|it| it.name.as_str()))
            .collect();
        for map in self
            .maps
            .iter()
            .filter(|it| matches!(it.role, Role::Gomap | Role::Guest))
        {
            for &rival in rivals
                .iter()
                .filter(|&&rival| rival == BEST_PEER || map.name == "sync")
            {
                let ratios = summary
                    .cells
                    .iter()
                    .map(|&cell| self.ratio(cell, &map.name, rival).map(figure));
                section.numbers(&format!("{} / {rival}", map.name), ratios);
            }
        }
        (section.columns.len() > 1).then_some(section)
    }

    fn standings(&self, summary: &Summary) -> Section {
        let workloads = count(summary.cells.len(), "workload");
        let caption = format!("Geometric means over {workloads}");
        let mut section = self.section_on(summary, "overall", &caption);
        let all = || summary.standings.iter();
        section.words("map", all().map(|it| Some(self.label(&it.map))));
        section.numbers("M ops/s", all().map(|it| Some(millions(it.ops_per_sec))));
        let rivals = all().next().map_or(&[][..], |first| &first.ratios);
        for (place, rival) in rivals.iter().enumerate() {
            section.numbers(
                &format!("/ {}", rival.against),
                all().map(|it| it.ratios.get(place).map(|ratio| figure(ratio.mean))),
            );
        }
        if let Some(rival) = rivals.first() {
            let worst = all().map(|it| {
                it.ratios
                    .first()
                    .map(|ratio| format!("{} in {}", figure(ratio.worst), ratio.worst_cell))
            });
            section.words(&format!("worst / {}", rival.against), worst);
        }
        section
    }

    /// What the brackets around a name mean, if there are any.
    pub(super) fn legend(&self) -> Option<&'static str> {
        let any = self.results.iter().any(|it| self.label(&it.map) != it.map);
        any.then_some("Maps in brackets are there for scale, and are never recommended.")
    }
}
