//! `report.html`.

use askama::Template;
use poolsim_model::Results;

use crate::charts::Chart;
use crate::json::indented;
use crate::report::Report;
use crate::text::plain;

/// The report and `charts` as one HTML file that loads nothing. The charts' SVG goes in as it is.
pub fn page(results: &Results, charts: &[Chart]) -> String {
    let page = Page {
        report: Report::of(results),
        pastes: crate::tuning::pastes(results),
        charts,
        scenario: indented(&results.scenario),
        version: &plain(&results.tool_version),
    };
    page.render().expect("the template only formats strings")
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: Report,
    pastes: Vec<crate::tuning::Paste>,
    charts: &'a [Chart],
    scenario: String,
    version: &'a str,
}
