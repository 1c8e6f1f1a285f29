//! Three kinds of chart, drawn as SVG. The library escapes their text.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: u32 = 880;
const FONT: (&str, u32) = ("sans-serif", 17);
const INK: RGBColor = RGBColor(34, 34, 34);
const GRID: RGBColor = RGBColor(228, 228, 228);

type Drawn = Result<(), Box<dyn std::error::Error>>;

fn svg(height: u32, draw: impl FnOnce(&DrawingArea<SVGBackend<'_>, Shift>) -> Drawn) -> String {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    draw(&area)
        .and_then(|()| Ok(area.present()?))
        .expect("drawing into a string cannot fail");
    drop(area);
    svg
}

fn text(horizontal: HPos) -> TextStyle<'static> {
    TextStyle::from(FONT)
        .color(&INK)
        .pos(Pos::new(horizontal, VPos::Center))
}

pub(super) struct Bar {
    pub name: String,
    pub colour: RGBColor,
    pub value: f64,
    /// The ends of the spread.
    pub whisker: Option<(f64, f64)>,
    pub label: String,
}

/// Horizontal bars, from the top down.
pub(super) fn bars(bars: &[Bar], axis: &str) -> String {
    let end = |bar: &Bar| bar.whisker.map_or(bar.value, |(_, high)| high);
    let longest = bars.iter().map(end).fold(f64::MIN_POSITIVE, f64::max);
    svg(70 + 26 * bars.len() as u32, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .margin_left(140)
            .x_label_area_size(48)
            .build_cartesian_2d(0.0..longest * 1.1, bars.len() as f64..0.0)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh()
            .x_desc(axis)
            .x_label_formatter(&|x| short(*x));
        mesh.label_style(FONT)
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID)
            .draw()?;
        for (row, bar) in bars.iter().enumerate() {
            let middle = row as f64 + 0.5;
            let plot = chart.plotting_area();
            plot.draw(&Rectangle::new(
                [(0.0, middle - 0.36), (bar.value, middle + 0.36)],
                bar.colour.filled(),
            ))?;
            if let Some((low, high)) = bar.whisker {
                plot.draw(&PathElement::new(
                    [(low, middle), (high, middle)],
                    INK.stroke_width(2),
                ))?;
            }
            let (left, y) = chart.backend_coord(&(0.0, middle));
            area.draw_text(&bar.name, &text(HPos::Right), (left - 8, y))?;
            area.draw_text(
                &bar.label,
                &text(HPos::Left),
                (chart.backend_coord(&(end(bar), middle)).0 + 6, y),
            )?;
        }
        Ok(())
    })
}

pub(super) struct Line {
    pub name: String,
    pub colour: RGBColor,
    pub emphasised: bool,
    /// One for each stop of the horizontal axis.
    pub values: Vec<Option<f64>>,
}

/// Lines over evenly spaced stops, each named at its end. `show` writes a value on the axis.
pub(super) fn lines(
    lines: &[Line],
    stops: &[String],
    axes: [&str; 2],
    logarithmic: bool,
    show: fn(f64) -> String,
) -> String {
    const HEIGHT: u32 = 440;
    const NAME_HEIGHT: i32 = 17;
    let scale = |value: f64| if logarithmic { value.log10() } else { value };
    let values = || {
        lines
            .iter()
            .flat_map(|line| line.values.iter().flatten().map(|&it| scale(it)))
    };
    let top = values().fold(f64::MIN_POSITIVE, f64::max);
    let range = if logarithmic {
        values().fold(top, f64::min).floor()..top.floor() + 1.0
    } else {
        0.0..top * 1.05
    };
    let ticks = if logarithmic {
        (range.end - range.start) as usize + 1
    } else {
        8
    };
    svg(HEIGHT, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(12)
            .margin_right(160)
            .x_label_area_size(48)
            .y_label_area_size(84)
            .build_cartesian_2d(0..stops.len() as i32 - 1, range)?;
        let stop = |x: &i32| stops[*x as usize].clone();
        let value = |y: &f64| show(if logarithmic { 10f64.powf(*y) } else { *y });
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(axes[0])
            .x_labels(stops.len())
            .x_label_formatter(&stop);
        mesh.y_desc(axes[1])
            .y_labels(ticks)
            .y_label_formatter(&value);
        mesh.label_style(FONT)
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID)
            .draw()?;

        let mut ends = Vec::new();
        for line in lines {
            let points = (0..)
                .zip(&line.values)
                .filter_map(|(x, y)| Some((x, scale((*y)?))));
            let style = line
                .colour
                .filled()
                .stroke_width(if line.emphasised { 4 } else { 2 });
            chart.draw_series(LineSeries::new(points.clone(), style).point_size(3))?;
            ends.extend(points.last().map(|end| (chart.backend_coord(&end), line)));
        }
        // From the bottom up, each name clear of the one below, then back down from the top edge.
        ends.sort_by_key(|((_, y), _)| -y);
        let mut floor = HEIGHT as i32 - 60;
        for (place, ((x, y), line)) in ends.iter().enumerate() {
            let ceiling = NAME_HEIGHT * (ends.len() - place) as i32 - 6;
            let at = (WIDTH as i32 - 130, floor.min(*y).max(ceiling));
            floor = at.1 - NAME_HEIGHT;
            area.draw(&PathElement::new(
                [(*x, *y), (at.0 - 4, at.1)],
                line.colour.mix(0.45),
            ))?;
            area.draw_text(&line.name, &text(HPos::Left).color(&line.colour), at)?;
        }
        Ok(())
    })
}

pub(super) struct Tile {
    pub column: usize,
    pub row: usize,
    pub colour: RGBColor,
    pub name: String,
    pub detail: String,
}

/// A grid of tiles, with the first row at the top.
pub(super) fn tiles(tiles: &[Tile], columns: &[String], rows: &[String]) -> String {
    svg(34 + 58 * rows.len() as u32, |area| {
        let (top, rest) = area.split_vertically(34);
        let (left, grid) = rest.split_horizontally(100);
        let headings = top.margin(0, 0, 100, 0).split_evenly((1, columns.len()));
        let centre = |place: &DrawingArea<_, _>, words: &str, down: i32| {
            let (width, height) = place.dim_in_pixel();
            place.draw_text(
                words,
                &text(HPos::Center),
                (width as i32 / 2, height as i32 / 2 + down),
            )
        };
        for (place, heading) in headings
            .iter()
            .zip(columns)
            .chain(left.split_evenly((rows.len(), 1)).iter().zip(rows))
        {
            centre(place, heading, 0)?;
        }
        let places = grid.split_evenly((rows.len(), columns.len()));
        for tile in tiles {
            let place = places[tile.row * columns.len() + tile.column].margin(2, 2, 2, 2);
            place.fill(&tile.colour.mix(0.3))?;
            centre(&place, &tile.name, -10)?;
            centre(&place, &tile.detail, 10)?;
        }
        Ok(())
    })
}

/// A tick's number, without the noise of binary fractions.
pub(super) fn short(value: f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}
