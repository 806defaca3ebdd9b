//! The simulator against formulas, naive references and schedules worked by hand.

mod budget;
mod built_ins;
mod calibrated;
mod clients;
mod diagnosis;
mod extremes;
mod graphs;
mod intervals;
mod invariants;
mod job_server;
mod machine;
mod manual;
mod metrics;
mod mixed;
mod pipelines;
mod pool;
mod references;
mod replay;
mod reproducibility;
mod server_reference;
mod servers;
mod strategies;
mod support;
mod theory;
