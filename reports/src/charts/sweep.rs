//! The charts of a sweep.

mod curves;
mod frontier;
mod heat;

use poolsim_model::results::Row;

use super::figure::{Figure, Name};
use crate::sweep::{Cell, Survey, status};

/// More lines than this could not be told apart.
const MOST_SERIES: usize = 14;
/// Stands in for [`Figure::x_titles`].
const X_TITLE: &str = "Value";

/// Some keys that change while the others are held.
struct Slice {
    free: Vec<usize>,
    /// For each key, the place of the value that it is held at.
    held: Vec<usize>,
}

pub fn figures(survey: &Survey<'_>) -> Vec<Figure> {
    let Some(middle) = middle(survey) else { return Vec::new() };
    let mut figures = curves::figures(survey, &middle);
    figures.extend(frontier::figure(survey));
    if survey.series.len() > MOST_SERIES {
        let remark =
            format!(" Only {MOST_SERIES} of the {} strategies are drawn.", survey.series.len());
        figures.iter_mut().for_each(|figure| figure.caption += &remark);
    }
    heat::figures(survey, &middle).into_iter().chain(figures).collect()
}

/// The places of the point that is nearest to the middle of every key's values.
fn middle(survey: &Survey<'_>) -> Option<Vec<usize>> {
    let middles =
        Vec::from_iter(survey.keys.iter().map(|key| key.order[(key.order.len() - 1) / 2]));
    let distance = |cell: &&Cell<'_>| {
        cell.places.iter().zip(&middles).map(|(a, &b)| a.abs_diff(b)).sum::<usize>()
    };
    Some(survey.cells.iter().min_by_key(distance)?.places.clone())
}

/// The name of a series, with what there is to hold against its `rows`.
fn name(text: &str, rows: &[&Row]) -> Name {
    Name { text: text.to_owned(), remark: status(rows.iter().copied()) }
}

impl Slice {
    fn has(&self, cell: &Cell<'_>) -> bool {
        (0..self.held.len())
            .all(|key| self.free.contains(&key) || cell.places[key] == self.held[key])
    }

    /// The values of the keys that are held and could have others.
    fn settings(&self, survey: &Survey<'_>) -> String {
        survey.settings(
            &self.held,
            survey.moving_keys().into_iter().filter(|key| !self.free.contains(key)),
        )
    }
}
