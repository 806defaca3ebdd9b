//! What the user of a job server supplies: three roles, and the data that passes between them.

use serde::Serialize;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::layout::Next;

/// Data that is fit for shared memory: of fixed size, with no pointer and no padding, and valid
/// whatever its bytes. Derive `Clone`, `Copy` and zerocopy's `FromBytes`, `IntoBytes` and
/// `Immutable`, which refuse any other type.
///
/// ```compile_fail
/// fn share(_: impl poolsim_model::job_server::Plain) {}
/// share("a reference");
/// ```
pub trait Plain: FromBytes + IntoBytes + Immutable + Copy + 'static {}

impl<T: FromBytes + IntoBytes + Immutable + Copy + 'static> Plain for T {}

/// The types of one job server. `status` shows the job's and the server's.
pub trait Data: 'static {
    /// One job. The distributor fills it in, workers read it, and the rollup has a copy to add to.
    type Job: Plain + Serialize;
    /// One task, which its worker changes into the result.
    type Task: Plain;
    /// What lasts from job to job. It starts as all zeros, and only the rollup changes it.
    type Server: Plain + Serialize;
}

/// What a role returns.
pub type RoleResult<T = ()> = Result<T, RoleError>;

/// Why a role did not succeed. The first 248 bytes of the text are kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RoleError {
    /// This task fails, and the server goes on. Opening or closing a job counts as a task here.
    Data(String),
    /// The server stops.
    Fatal(String),
}

/// Opens jobs and cuts them into tasks.
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Distribute<D: Data> {
    /// The next job. `server` is as the rollup last published it.
    fn open_job(&mut self, server: &D::Server) -> RoleResult<Next<D::Job>>;

    /// The next task of the open job. After a data error it is asked for the one after.
    fn next_task(&mut self, job: &D::Job) -> RoleResult<Next<D::Task>>;

    /// All of the job's tasks are placed.
    fn close_job(&mut self, job: &D::Job) -> RoleResult {
        Ok(())
    }
}

/// Does tasks.
pub trait Process<D: Data> {
    /// Changes `task` into its result. If the process dies meanwhile, it is called again with the
    /// task as it was, so what it does elsewhere should be safe to repeat.
    fn process(&mut self, job: &D::Job, task: &mut D::Task) -> RoleResult;
}

/// Collects the results. Tasks come in no set order, and those of several jobs may be mixed.
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait RollUp<D: Data> {
    /// Comes before anything else of a job.
    fn open_job(&mut self, server: &mut D::Server, job: &mut D::Job) -> RoleResult {
        Ok(())
    }

    /// Is given each task that succeeded, once.
    fn roll_up(&mut self, server: &mut D::Server, job: &mut D::Job, task: &D::Task) -> RoleResult;

    /// Is given each task that failed in a worker, once, as it was distributed.
    fn note_failure(
        &mut self,
        server: &mut D::Server,
        job: &mut D::Job,
        task: &D::Task,
    ) -> RoleResult {
        Ok(())
    }

    /// Comes after all tasks of a job.
    fn close_job(&mut self, server: &mut D::Server, job: &D::Job) -> RoleResult {
        Ok(())
    }
}
