//! A lock on a path that need not exist yet.
//!
//! It is an abstract Unix socket, which the kernel frees however its holder ends. A lock file would
//! be left behind by a kill.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;

use poolsim_model::sweep::hash;

/// Held until it is dropped.
pub struct PathLock {
    _socket: Option<UnixDatagram>,
}

impl PathLock {
    /// `None` if the lock on `path`, which must be canonical, is held. Where the system allows no
    /// such socket, nothing is locked.
    pub fn try_new(path: &Path) -> Option<Self> {
        // Containers may share their sockets' names and not their files.
        let root = std::fs::metadata("/").map(|root| (root.dev(), root.ino())).ok();
        let name = format!("poolsim-path/{}", hash(&(root, path.as_os_str().as_encoded_bytes())));
        match SocketAddr::from_abstract_name(name).and_then(|it| UnixDatagram::bind_addr(&it)) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => None,
            bound => Some(Self { _socket: bound.ok() }),
        }
    }
}
