//! Laying a figure out and drawing it. All lengths are in pixels.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, row_centre};
use super::figure::{Figure, Key, Mark, Name, Panel};
use super::font::{BODY, CAPTION, HEADING, SMALL, TITLE, VALUE};
use super::marks::{self, Canvas, Drawn, Frame, TEXT_OFFSET, text};
use super::palette::{GRID, MUTED};

const WIDTH: i32 = 1920;
const MARGIN: i32 = 48;
const INNER: i32 = WIDTH - 2 * MARGIN;
/// From one line of text to the next.
const LINE: i32 = 36;
/// The same, within a name and its remark.
const TIGHT_LINE: i32 = 28;
const GAP: i32 = 40;
const TICK: i32 = 8;
/// Above each row of panels, for their titles.
const ABOVE_PANEL: i32 = 72;
const WIDEST_NAME: i32 = 460;
const SAMPLE_WIDTH: i32 = 52;

/// A figure with the place of everything settled.
pub struct Sheet<'a> {
    figure: &'a Figure,
    caption: Vec<String>,
    legend_top: i32,
    /// The legend is a grid of this many columns, each this wide.
    legend_columns: usize,
    key_width: i32,
    /// Each heading's lines: its name, then its remark.
    headings: Vec<Vec<String>>,
    headings_top: i32,
    panels_top: i32,
    /// Where each column of panels starts.
    lefts: Vec<i32>,
    panel_width: i32,
}

impl<'a> Sheet<'a> {
    pub fn new(figure: &'a Figure, scenario: &str) -> Self {
        let scenario = CAPTION.fit(scenario, INNER / 2);
        let caption = CAPTION.wrap(&format!("{scenario}. {}", figure.caption), INNER);
        let legend_top = MARGIN + 60 + LINE * caption.len() as i32 + 12;

        let key_width = figure.legend.iter().map(key_width).max().unwrap_or(INNER);
        let legend_columns = ((INNER + GAP) / key_width).max(1) as usize;
        let legend_rows = figure.legend.len().div_ceil(legend_columns);
        let headings_top = legend_top + (LINE + 4) * legend_rows as i32 + 20;

        let (lefts, panel_width) = columns(figure);
        let lines = |name: &Name| {
            [vec![HEADING.fit(&name.text, panel_width)], SMALL.wrap(&name.remark, panel_width)]
                .concat()
        };
        let headings: Vec<_> = figure.headings.iter().map(lines).collect();
        let heading_lines = headings.iter().map(Vec::len).max().unwrap_or(0) as i32;
        Self {
            figure,
            caption,
            legend_top,
            legend_columns: figure.legend.len().div_ceil(legend_rows.max(1)),
            key_width,
            headings,
            headings_top,
            panels_top: headings_top + (TIGHT_LINE + 4) * heading_lines
                - if heading_lines == 0 { 20 } else { 6 },
            lefts,
            panel_width,
        }
    }

    /// Both are even.
    pub fn size(&self) -> (u32, u32) {
        let has_x_title = self.figure.panels.iter().flatten().any(|it| !it.x_title.is_empty());
        let bottom = self.frame(self.figure.panels.len().saturating_sub(1), 0).y.end;
        let height = bottom + LINE * (1 + i32::from(has_x_title)) + MARGIN;
        (WIDTH as u32, (height as u32).next_multiple_of(2))
    }

    pub fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Drawn<B> {
        canvas.fill(&WHITE)?;
        text(canvas, &self.figure.title, TITLE, HPos::Left, (MARGIN, MARGIN + 20))?;
        for (number, line) in (0..).zip(&self.caption) {
            text(canvas, line, CAPTION, HPos::Left, (MARGIN, MARGIN + 76 + LINE * number))?;
        }
        for (place, key) in self.figure.legend.iter().enumerate() {
            let (row, column) = (place / self.legend_columns, place % self.legend_columns);
            let top = self.legend_top + (LINE + 4) * row as i32 + 4;
            draw_key(canvas, key, MARGIN + self.key_width * column as i32, top)?;
        }
        for (lines, &left) in self.headings.iter().zip(&self.lefts) {
            for (number, line) in (0..).zip(lines) {
                let font = if number == 0 { HEADING } else { SMALL };
                let middle = self.headings_top + 16 + (TIGHT_LINE + 4) * number;
                text(canvas, line, font, HPos::Left, (left, middle))?;
            }
        }
        for (row, panels) in self.figure.panels.iter().enumerate() {
            (0..panels.len()).try_for_each(|column| self.draw_panel(canvas, row, column))?;
        }
        self.draw_categories(canvas)?;
        canvas.present()
    }

    fn frame(&self, row: usize, column: usize) -> Frame {
        let (left, height) = (self.lefts[column], self.figure.panel_height);
        let top = self.panels_top + ABOVE_PANEL + (ABOVE_PANEL + height) * row as i32;
        Frame { x: left..left + self.panel_width, y: top..top + height }
    }

    fn draw_panel<B: DrawingBackend>(
        &self,
        canvas: &Canvas<B>,
        row: usize,
        column: usize,
    ) -> Drawn<B> {
        let (panels, frame) = (&self.figure.panels[row], self.frame(row, column));
        let (panel, height) = (&panels[column], self.figure.panel_height);
        let widest_x = widest_tick(&panel.x);
        let x =
            panel.x.thinned(|share| share * f64::from(self.panel_width) > f64::from(widest_x + 26));
        let y = panel.y.thinned(|share| share * f64::from(height) > f64::from(TIGHT_LINE));
        let is_lowest = row + 1 == self.figure.panels.len();

        // The label areas lie outside the frame, and a size of 0 hides the labels.
        let (beside, below) = (y_labels_width(panels, column), if is_lowest { LINE } else { 0 });
        let corner = (frame.x.start - beside, frame.y.start);
        let area =
            canvas.clone().shrink(corner, (self.panel_width + beside + 1, height + below + 1));
        let mut chart = ChartBuilder::on(&area)
            .y_label_area_size(beside)
            .x_label_area_size(below)
            .build_cartesian_2d(x.clone(), y.clone())?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID.stroke_width(2))
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(TICK)
            .label_style(SMALL.style(HPos::Center))
            .x_label_formatter(&|&value| x.label_at(value))
            .y_label_formatter(&|&value| y.label_at(value))
            .draw()?;
        let base = [(frame.x.start, frame.y.end), (frame.x.end, frame.y.end)];
        canvas.draw(&PathElement::new(base, MUTED.stroke_width(2)))?;
        marks::draw(canvas, &panel.marks, &frame, |point| chart.backend_coord(&point))?;

        let scaled =
            |title: &str, is_log| format!("{title}{}", if is_log { " (log scale)" } else { "" });
        if column == 0 || panels[column - 1].title != panel.title {
            // A title names the x axis if that has no title of its own.
            let is_log = if panel.x_title.is_empty() { x.is_log } else { y.is_log };
            let at = (frame.x.start, frame.y.start - 32);
            text(canvas, &scaled(&panel.title, is_log), BODY, HPos::Left, at)?;
        }
        if is_lowest && !panel.x_title.is_empty() {
            let at = (frame.middle().0, frame.y.end + 2 * LINE);
            let title = self.figure.x_titles.get(column).map_or(panel.x_title, String::as_str);
            text(
                canvas,
                &scaled(&BODY.fit(title, self.panel_width), x.is_log),
                BODY,
                HPos::Center,
                at,
            )?;
        }
        Ok(())
    }

    fn draw_categories<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Drawn<B> {
        let (frame, categories) = (self.frame(0, 0), &self.figure.categories);
        let (axis, right) = (Axis::rows(categories.len()), frame.x.start - TEXT_OFFSET);
        for (row, Name { text: name, remark }) in categories.iter().enumerate() {
            let middle = axis.map(&row_centre(row), (frame.y.end, frame.y.start));
            let shift = if remark.is_empty() { 0 } else { TIGHT_LINE / 2 };
            text(canvas, &BODY.fit(name, WIDEST_NAME), BODY, HPos::Right, (right, middle - shift))?;
            text(canvas, remark, SMALL, HPos::Right, (right, middle + shift))?;
        }
        Ok(())
    }
}

/// Where each column of panels starts, and their common width.
fn columns(figure: &Figure) -> (Vec<i32>, i32) {
    let count = figure.panels.first().map_or(1, Vec::len);
    let widest = |width: &dyn Fn(&[Panel]) -> i32| {
        figure.panels.iter().map(|row| width(row)).max().unwrap_or(0)
    };
    let category_width = |name: &Name| {
        BODY.width(&name.text).min(WIDEST_NAME).max(SMALL.width(&name.remark)) + TEXT_OFFSET
    };
    let mut edge = MARGIN + figure.categories.iter().map(category_width).max().unwrap_or(0);
    // First as if the panels had no width.
    let mut lefts = Vec::new();
    for column in 0..count {
        edge += widest(&|row| y_labels_width(row, column));
        lefts.push(edge);
        edge +=
            widest(&|row| overhang(&row[column])) + if column + 1 < count { GAP - TICK } else { 0 };
    }
    let width = ((WIDTH - MARGIN - edge) / count as i32).max(GAP);
    ((0..).zip(lefts).map(|(column, left)| left + column * width).collect(), width)
}

/// 0 where the panel to the left already shows them.
fn y_labels_width(row: &[Panel], column: usize) -> i32 {
    let (panel, previous) = (&row[column], column.checked_sub(1).map(|previous| &row[previous]));
    let is_repeated = previous.is_some_and(|it| (&it.y, &it.title) == (&panel.y, &panel.title));
    if is_repeated || panel.y.ticks.is_empty() { 0 } else { widest_tick(&panel.y) + 2 * TICK }
}

/// How far a panel's text may reach beyond its right edge.
fn overhang(panel: &Panel) -> i32 {
    let values = panel.marks.iter().map(|mark| match mark {
        Mark::Value(_, words) => TEXT_OFFSET + VALUE.width(words),
        _ => 0,
    });
    values.fold(widest_tick(&panel.x) / 2, i32::max)
}

fn widest_tick(axis: &Axis) -> i32 {
    axis.ticks.iter().map(|(_, label)| SMALL.width(label)).max().unwrap_or(0)
}

fn key_width(Key { name, .. }: &Key) -> i32 {
    let text = BODY.width(&name.text).min(WIDEST_NAME) + 12 + SMALL.width(&name.remark);
    SAMPLE_WIDTH + 12 + text + GAP
}

fn draw_key<B: DrawingBackend>(canvas: &Canvas<B>, key: &Key, left: i32, top: i32) -> Drawn<B> {
    let frame = Frame { x: left..left + SAMPLE_WIDTH, y: top..top + TIGHT_LINE };
    let along = |share: f64, length: i32| (share * f64::from(length)) as i32;
    marks::draw(canvas, &key.sample, &frame, |(x, y)| {
        (left + along(x, SAMPLE_WIDTH), top + along(y, TIGHT_LINE))
    })?;
    let (name, start, middle) =
        (BODY.fit(&key.name.text, WIDEST_NAME), frame.x.end + 12, frame.middle().1);
    text(canvas, &name, BODY, HPos::Left, (start, middle))?;
    text(canvas, &key.name.remark, SMALL, HPos::Left, (start + BODY.width(&name) + 12, middle + 1))
}
