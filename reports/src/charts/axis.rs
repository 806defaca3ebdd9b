//! Axes with round ticks, each labelled with its unit.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use crate::quantity::{Quantity, extent};

/// Room above the highest value, as a factor, so that no symbol sits on a panel's edge.
pub const HEADROOM: f64 = 1.05;
/// Values outside this range, other than 0, are no measurements. They are drawn at its ends.
const DRAWABLE: Range<f64> = 1e-9..1e18;
/// Values that lie further apart than this factor get a logarithmic axis.
const LINEAR_SPREAD: f64 = 40.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    /// Never empty, and positive if the axis is logarithmic.
    range: Range<f64>,
    pub is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From 0 to the first round value at or above `most`, in at most `steps` steps.
    pub fn linear(quantity: Quantity, most: f64, steps: u32) -> Self {
        let most = if most >= DRAWABLE.start { most.min(DRAWABLE.end) } else { 1.0 };
        let (unit, suffix) = unit(quantity, most);
        let step = unit * round_at_least(most / unit / f64::from(steps));
        let count = (most / step - 1e-6).ceil();
        let tick = |number: u32| f64::from(number) * step;
        let ticks = (0..=count as u32).map(|it| (tick(it), label(tick(it) / unit, suffix)));
        Self { range: 0.0..count * step, is_log: false, ticks: ticks.collect() }
    }

    /// [`linear`](Self::linear), unless the positive `values` lie so far apart that the small ones
    /// would vanish.
    pub fn fitting(quantity: Quantity, values: impl IntoIterator<Item = f64>, steps: u32) -> Self {
        let positive = values.into_iter().filter(|&value| value >= DRAWABLE.start);
        match extent(positive.map(|value| value.min(DRAWABLE.end))) {
            Some((least, most)) if most > LINEAR_SPREAD * least => Self::log(quantity, least, most),
            extent => Self::linear(quantity, extent.map_or(0.0, |(_, most)| most), steps),
        }
    }

    /// An axis that just holds the `rising` values, logarithmic if that spaces them more evenly.
    /// `None` unless they differ and can be drawn.
    pub fn around(quantity: Quantity, rising: &[f64]) -> Option<Self> {
        let (&least, &most) = (rising.first()?, rising.last()?);
        if least < 0.0 || !DRAWABLE.contains(&most) || most - least < 1e-4 * most {
            return None;
        }
        let widest_gap = |scaled: fn(f64) -> f64| {
            let gaps = rising.array_windows().map(|&[a, b]| scaled(b) - scaled(a));
            gaps.fold(0.0, f64::max) / (scaled(most) - scaled(least))
        };
        if least >= DRAWABLE.start
            && most >= 8.0 * least
            && widest_gap(f64::ln) < 0.99 * widest_gap(|it| it)
        {
            return Some(Self::log(quantity, least, most));
        }
        let margin = 0.03 * (most - least);
        let mut axis = Self::linear(quantity, most, (10.0 * most / (most - least)) as u32);
        axis.range = least - margin..most + margin;
        axis.ticks.retain(|(value, _)| axis.range.contains(value));
        Some(axis)
    }

    /// An axis with the given ticks.
    pub fn labelled(range: Range<f64>, ticks: Vec<(f64, String)>) -> Self {
        Self { range, is_log: false, ticks }
    }

    /// A y axis of `count` categories, at least one. See [`row_centre`].
    pub fn rows(count: usize) -> Self {
        Self::labelled(-(count as f64)..0.0, Vec::new())
    }

    /// Ends the axis at `end` instead of at a round value.
    pub fn cut_at(mut self, end: f64) -> Self {
        if end >= DRAWABLE.start && end < self.range.end {
            self.range.end = end;
            self.ticks.retain(|(value, _)| *value <= end * (1.0 + 1e-9));
        }
        self
    }

    /// Keeps every second tick, or every third and so on, until neighbours are `fits` apart.
    /// `fits` is given their distance as a share of the axis.
    pub fn thinned(&self, fits: impl Fn(f64) -> bool) -> Self {
        let every = |stride: usize| Vec::from_iter(self.ticks.iter().step_by(stride).cloned());
        let is_clear = |ticks: &Vec<(f64, String)>| {
            ticks.array_windows().all(|[a, b]| fits(self.share(b.0) - self.share(a.0)))
        };
        let ticks = (1..=self.ticks.len()).map(every).find(is_clear).unwrap_or_default();
        Self { ticks, ..self.clone() }
    }

    /// The label of the tick at `value`.
    pub fn label_at(&self, value: f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == value);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }

    fn log(quantity: Quantity, least: f64, most: f64) -> Self {
        // Sizes get ticks at powers of 4, which are round in binary units.
        let base: f64 = if quantity == Quantity::Bytes { 4.0 } else { 10.0 };
        let range = (least / 1.3)..(most * 1.3);
        let is_short = base == 10.0 && most < 1000.0 * least;
        let multiples: &[f64] = if is_short { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = range.start.log(base).floor() as i32..=range.end.log(base) as i32;
        let ticks = powers
            .flat_map(|power| multiples.iter().map(move |multiple| multiple * base.powi(power)))
            .filter(|value| range.contains(value))
            .map(|value| {
                // Powers of ten are not round in minutes or hours.
                let like = if quantity == Quantity::Seconds { value.min(1.0) } else { value };
                let (unit, suffix) = unit(quantity, like);
                (value, label(value / unit, suffix))
            });
        Self { ticks: ticks.collect(), range, is_log: true }
    }

    /// The lowest and the highest value on it.
    pub fn ends(&self) -> [f64; 2] {
        [self.range.start, self.range.end]
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_log { value.ln() } else { value };
        let Range { start, end } = self.range;
        (scaled(value.max(start).min(end)) - scaled(start)) / (scaled(end) - scaled(start))
    }
}

/// The middle of a category on an [`Axis::rows`], counting from the top.
pub fn row_centre(row: usize) -> f64 {
    -0.5 - row as f64
}

/// The least of 1, 2 or 5 times a power of ten that is at least `value`.
pub fn round_at_least(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    let multiple = [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= value * (1.0 - 1e-6));
    multiple.unwrap_or(10.0) * power
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// The size and the suffix of the unit for ticks up to `most`.
fn unit(quantity: Quantity, most: f64) -> (f64, &'static str) {
    const KIB: f64 = 1024.0;
    let units: &[(f64, f64, &str)] = match quantity {
        // The least `most` that takes the unit, its size, its suffix.
        Quantity::Seconds => &[
            (0.0, 1e-9, " ns"),
            (1e-6, 1e-6, " µs"),
            (1e-3, 1e-3, " ms"),
            (1.0, 1.0, " s"),
            (120.0, 60.0, " min"),
            (36_000.0, 3600.0, " h"),
        ],
        Quantity::Bytes => &[
            (0.0, 1.0, " B"),
            (KIB, KIB, " KiB"),
            (KIB * KIB, KIB * KIB, " MiB"),
            (KIB * KIB * KIB, KIB * KIB * KIB, " GiB"),
            (KIB * KIB * KIB * KIB, KIB * KIB * KIB * KIB, " TiB"),
        ],
        Quantity::Rate => &[(0.0, 1.0, "/s")],
        Quantity::Share | Quantity::Number => &[(0.0, 1.0, "")],
    };
    let suited = units.iter().rfind(|(least, ..)| most >= least * (1.0 - 1e-9));
    suited.map_or((1.0, ""), |&(_, size, suffix)| (size, suffix))
}

fn label(value: f64, suffix: &str) -> String {
    let number = match value {
        0.0 => return "0".to_owned(),
        1000.0..1e9 => Quantity::Number.format(value.round()),
        1e9.. => format!("{value:.1e}"),
        // Single precision drops the error that multiplying a step leaves.
        _ => (value as f32).to_string(),
    };
    number + suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> String {
        Vec::from_iter(axis.ticks.iter().map(|(_, label)| label.as_str())).join("|")
    }

    #[test]
    fn ticks_are_round_in_their_unit() {
        let linear = |quantity, most| labels(&Axis::linear(quantity, most, 4));
        assert_eq!(linear(Quantity::Seconds, 0.00027), "0|100 µs|200 µs|300 µs");
        assert_eq!(linear(Quantity::Seconds, 3400.0), "0|20 min|40 min|60 min");
        assert_eq!(linear(Quantity::Bytes, 95e6), "0|50 MiB|100 MiB");
        assert_eq!(linear(Quantity::Rate, 0.3), "0|0.1/s|0.2/s|0.3/s");
        assert_eq!(linear(Quantity::Number, 4000.0), "0|1,000|2,000|3,000|4,000");
    }

    #[test]
    fn values_far_apart_get_a_logarithmic_axis() {
        let axis = Axis::fitting(Quantity::Seconds, [0.0, 0.01, 1500.0], 5);
        assert_eq!(labels(&axis), "10 ms|100 ms|1 s|10 s|100 s|1,000 s");
        assert!(!Axis::fitting(Quantity::Seconds, [0.0, 0.01, 0.3], 5).is_log);
    }

    #[test]
    fn crowded_ticks_are_thinned_evenly() {
        let axis = Axis::linear(Quantity::Number, 6.0, 6).thinned(|distance| distance > 0.4);
        assert_eq!(labels(&axis), "0|3|6");
    }
}
