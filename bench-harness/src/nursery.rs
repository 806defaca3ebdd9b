//! The supervisor's end of the nursery process. See [`crate::helper`].

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::process::Child;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::helper::Role;
use crate::worker::Orders;
use crate::{clock, process_tree};

/// Dropping it waits for the nursery, which ends once every copy of its pipe is closed.
pub(crate) struct Nursery {
    child: Child,
    /// As in [`Orders`].
    mark: Option<String>,
}

impl Nursery {
    /// Starts it, on the calling thread's processors. Each mailbox number written to the pipe
    /// asks for a worker.
    pub fn start(board: File, orders: Orders, execs: bool) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let mark = orders.mark.clone();
        let child = Role::Nursery { orders, execs }
            .command()?
            .stdin(board)
            .stdout(reader)
            .process_group(0)
            .spawn()?;
        Ok((Self { child, mark }, writer))
    }

    /// Its process id, which is also that of its group.
    pub fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Leaves it unreaped, so that its id cannot pass to another process yet.
    pub fn has_ended(&self) -> bool {
        let options = WaitIdOptions::NOHANG | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(self.id()), options), Ok(None))
    }
}

impl Drop for Nursery {
    fn drop(&mut self) {
        clock::wait_a_while_for(|| self.has_ended());
        // In case it was killed or stopped before it could do this itself.
        process_tree::kill_leftovers(self.id(), self.mark.as_deref());
        _ = kill_process_group(self.id(), Signal::KILL);
        _ = self.child.wait();
    }
}
