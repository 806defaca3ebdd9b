//! A chart as plain data.

use plotters::style::RGBColor;
use poolsim_model::results::Backend;
use poolsim_model::tuning::Verdict;

use super::axis::Axis;
use super::palette::Symbol;
use crate::entry::{Entry, status};

/// For the caption of a figure that has any.
pub const ERROR_BARS: &str = "Error bars are 95% confidence intervals.";

/// A position in a panel, in the units of its axes.
pub type Point = (f64, f64);

/// A grid of panels under a title.
#[derive(Default)]
pub struct Figure {
    /// The stem of its files.
    pub name: String,
    pub title: String,
    /// Sentences on how to read it.
    pub caption: String,
    pub legend: Vec<Key>,
    /// One above each column of panels, or none.
    pub headings: Vec<Name>,
    /// One under each column of panels, in place of their own, or none.
    pub x_titles: Vec<String>,
    /// From the top, one beside each unit of an [`Axis::rows`], or none.
    pub categories: Vec<Name>,
    /// Rows of equal length. The panels of a column have the same x axis.
    pub panels: Vec<Vec<Panel>>,
    /// In pixels.
    pub panel_height: i32,
}

pub struct Panel {
    /// Goes above it, and names the y axis if that has a scale.
    pub title: String,
    pub x_title: &'static str,
    pub x: Axis,
    pub y: Axis,
    /// Drawn in order.
    pub marks: Vec<Mark>,
}

/// Something drawn in a panel.
pub enum Mark {
    Line(Vec<Point>, RGBColor, Stroke),
    /// Filled from the line down to 0.
    Area(Vec<Point>, RGBColor),
    /// Within an outline. What lies under it shows through.
    Band(Vec<Point>, RGBColor),
    /// Between two opposite corners.
    Box([Point; 2], RGBColor),
    /// An error bar, level or upright.
    Whisker([Point; 2], RGBColor),
    Symbol(Point, Symbol),
    /// Smaller than a symbol.
    Dot(Point, RGBColor),
    /// Lines of text, centred on a point.
    Label(Point, Vec<String>, RGBColor),
    /// Text to the right of a point. It may reach beyond the panel.
    Value(Point, String),
    /// Text near a symbol. It is left out if there is no room.
    Tag(Point, String, RGBColor),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stroke {
    Solid,
    Thin,
    Dashed,
}

/// A name, and a remark that is never cut short.
#[derive(Clone)]
pub struct Name {
    pub text: String,
    pub remark: String,
}

/// An item of the legend.
pub struct Key {
    /// Drawn in a small square from (0, 0) to (1, 1).
    pub sample: Vec<Mark>,
    pub name: Name,
}

/// `subject`, marked as measured if all `entries` were.
pub fn title(subject: &str, entries: &[Entry<'_>]) -> String {
    let is_measured = entries.iter().all(|entry| entry.row.backend == Backend::Real);
    format!("{subject}{}", if is_measured { ", measured" } else { "" })
}

impl Mark {
    /// Those of a line or an area.
    pub fn points(&self) -> &[Point] {
        match self {
            Self::Area(points, _) | Self::Line(points, ..) => points,
            _ => &[],
        }
    }
}

impl Name {
    /// The entry's name, with its share lost, its flags, and whether it misses its targets.
    pub fn of(entry: &Entry<'_>) -> Self {
        let against_targets = match Verdict::of(&entry.row.checks) {
            Some(Verdict::Misses) => ", misses",
            Some(Verdict::Undecided) => ", may miss",
            _ => "",
        };
        Self { text: entry.name.clone(), remark: status(entry.row) + against_targets }
    }

    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), remark: String::new() }
    }
}

impl Key {
    pub fn line(name: Name, colour: RGBColor, stroke: Stroke) -> Self {
        Self { sample: vec![Mark::Line(vec![(0.0, 0.5), (1.0, 0.5)], colour, stroke)], name }
    }

    pub fn symbol(name: Name, symbol: Symbol) -> Self {
        Self { sample: Vec::new(), name }.with(symbol)
    }

    /// A box with a stripe of each colour. `height` is a share of the sample's.
    pub fn stripes(name: &str, colours: &[RGBColor], height: f64) -> Self {
        let edge = |place: usize| place as f64 / colours.len() as f64;
        let stripe = |(place, &colour): (usize, &RGBColor)| {
            Mark::Box(
                [(edge(place), 0.5 - height / 2.0), (edge(place + 1), 0.5 + height / 2.0)],
                colour,
            )
        };
        Self { sample: colours.iter().enumerate().map(stripe).collect(), name: Name::plain(name) }
    }

    pub fn swatch(name: &str, colours: &[RGBColor]) -> Self {
        Self::stripes(name, colours, 0.8)
    }

    pub fn with(mut self, symbol: Symbol) -> Self {
        self.sample.push(Mark::Symbol((0.5, 0.5), symbol));
        self
    }
}
