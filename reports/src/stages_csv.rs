//! `stages.csv`.

use indexmap::IndexSet;
use poolsim_model::Results;
use poolsim_model::results::{Row, StageRow};
use serde_json::{Value, json};

use crate::entry::point;
use crate::summary_csv::{estimate_cells, estimate_names, write};

/// One line for each stage of each row, if any row has stages.
pub fn stages_csv(results: &Results) -> Option<String> {
    fn stages(row: &Row) -> impl Iterator<Item = (&Row, &StageRow)> {
        row.stages.iter().map(move |stage| (row, stage))
    }
    let lines = || results.results.iter().flat_map(stages);
    lines().next()?;
    let names: IndexSet<&String> = lines().flat_map(|(_, stage)| stage.metrics.keys()).collect();
    let identity = ["strategy", "backend", "worker_kind", "point", "stage", "is_bottleneck"];
    let header = identity.map(String::from).into_iter().chain(estimate_names(&names));
    let record = |(row, stage): (&Row, &StageRow)| {
        let is_bottleneck = row.bottleneck.as_ref() == Some(&stage.stage);
        let identity = [
            json!(row.strategy),
            json!(row.backend),
            json!(row.worker_kind),
            json!(point(row)),
            json!(stage.stage),
            json!(is_bottleneck),
        ];
        identity.into_iter().chain(estimate_cells(&names, &stage.metrics)).collect::<Vec<Value>>()
    };
    Some(write(header, lines().map(record)))
}
