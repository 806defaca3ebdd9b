//! A multi-process job server for work of your own. `docs/job-server.md` is the guide, and
//! `examples/count_primes.rs` a whole program.
//!
//! Name your [`Data`], implement [`Distribute`], [`Process`] and [`RollUp`], tie them together in an
//! [`Application`], and call [`serve`].

pub use poolsim_bench_harness::{Application, Control, ServeOptions, Served, control, serve};
pub use poolsim_model::job_server::{
    Command, Data, Diagnosis, Distribute, OpenJob, Placement, Plain, Process, ProcessStatus, Role,
    RoleError, RoleResult, RollUp, Settings, Spins, Stalls, State, Status,
};
pub use poolsim_model::layout::Next;
