//! The reports, from outside: on simulated results, on made-up measurements and on arbitrary files.

mod any_results;
mod charts;
mod combine;
mod data_files;
mod finding;
mod fixtures;
mod page;
mod replay;
mod terminal;
