//! Imposing a scenario's memory on real workers.

use poolsim_model::machine::Machine;
use poolsim_model::units::format_bytes;

use crate::board::Board;

pub(crate) struct Paging {
    machine: Machine,
    allowance: u64,
    /// The part of memory that workers were last asked to keep resident.
    kept: f64,
}

impl Paging {
    /// `allowance` is the most bytes that the host can spare.
    pub fn new(machine: Machine, allowance: u64) -> Self {
        Self { machine, allowance, kept: 1.0 }
    }

    /// Workers and requests now hold `bytes`. Returns whether the workers must be told to page
    /// more out, or as a clause why the run must stop.
    pub fn impose(&mut self, board: &Board, bytes: u64) -> Result<bool, String> {
        let kept = 1.0 - self.machine.paged_out(bytes);
        if bytes as f64 * kept > self.allowance as f64 {
            return Err(format!(
                "its workers and requests would hold {}, and this host can spare {}; scale the memory down",
                format_bytes(bytes as f64 * kept),
                format_bytes(self.allowance as f64)
            ));
        }
        if self.machine.memory.is_some() {
            board.set_paged_out(1.0 - kept);
        }
        // Waking every worker is costly, so it waits until a twentieth more must go.
        let trims = kept < 0.95 * self.kept;
        self.kept = if trims { kept } else { self.kept.max(kept) };
        Ok(trims)
    }
}
