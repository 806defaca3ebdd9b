//! Everything that poolsim writes about [`Results`]: the terminal report, CSV, JSON, charts and
//! the HTML page. `docs/report.md` and `docs/charts.md` are the reference.
//!
//! All of it is rendered in memory. Results may come from a user's file, so nothing here relies on
//! their being complete or consistent, and their text is never taken for markup.
//!
//! ```
//! let scenario = poolsim_model::Scenario::parse(r#"
//!     requests = 1000
//!     arrivals = { kind = "poisson", rate = 50 }
//!     work = { io = "30ms" }
//!     strategy = [{ name = "pair", kind = "fixed", size = 2 }]
//! "#)?;
//! let results = poolsim_sim::simulate(&scenario);
//! assert!(poolsim_reports::table(&results).contains("pair"));
//! # Ok::<(), poolsim_model::InputError>(())
//! ```

pub mod assets;
mod bounds;
mod charts;
mod combine;
mod entry;
mod json;
mod page;
mod quantity;
mod ranking;
mod replay;
mod report;
mod request_csv;
mod stages_csv;
mod summary_csv;
mod sweep;
mod targets;
mod terminal;
mod text;
mod tuning;

use poolsim_model::Results;

pub use charts::{Chart, ChartError, WorkerCounts, charts, svg_charts, workers_chart};
pub use combine::merge;
pub use json::json;
pub use page::page;
pub use replay::{GifOptions, gif, replay};
pub use report::finding;
pub use report::{sweep_remarks, verdicts};
pub use request_csv::RequestCsv;
pub use summary_csv::summary_csv;
pub use terminal::{status, table};
pub use text::plain_lines;

/// Whether [`files`] may give this name to a file, in any letter case.
pub fn is_file_name(name: &str) -> bool {
    let name = name.to_lowercase();
    ["results.json", "summary.csv", "stages.csv", "report.html"].contains(&name.as_str())
        || [".svg", ".png"].iter().filter_map(|end| name.strip_suffix(end)).any(charts::is_name)
}

/// The name and contents of each file of a run: `results.json`, `summary.csv`, any `stages.csv`, each chart as SVG
/// and PNG, and `report.html`. No name holds text from the results.
pub fn files(results: &Results) -> Result<Vec<(String, Vec<u8>)>, ChartError> {
    // A sweep's data files take as long as its charts.
    let data = || rayon::join(|| json(results), || summary_csv(results));
    let (charts, (json, csv)) = rayon::join(|| charts(results), data);
    let charts = charts?;
    let page = page(results, &charts);
    let mut files = vec![
        ("results.json".to_owned(), json.into_bytes()),
        ("summary.csv".to_owned(), csv.into_bytes()),
    ];
    files.extend(
        stages_csv::stages_csv(results).map(|csv| ("stages.csv".to_owned(), csv.into_bytes())),
    );
    for Chart { name, svg, png, .. } in charts {
        files.push((format!("{name}.svg"), svg.into_bytes()));
        files.push((format!("{name}.png"), png));
    }
    files.push(("report.html".to_owned(), page.into_bytes()));
    debug_assert!(files.iter().all(|(name, _)| is_file_name(name)));
    Ok(files)
}
