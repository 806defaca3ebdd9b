//! Which requests of Apache's own log came on one connection.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;

use super::entries::Entry;
use super::format::Reuse;
use crate::input::Connections;

/// Each request takes the connection that its client was last answered on, if one is free.
/// `entries` are in order of arrival.
pub(super) fn of(entries: &[Entry]) -> Connections {
    // So it is behind most proxies, and with `KeepAlive Off`.
    if 10 * entries.iter().filter(|entry| entry.reuse == Reuse::Never).count() >= 9 * entries.len()
    {
        return Connections::Closed;
    }
    let mut in_progress = BinaryHeap::new();
    // For each client, a stack of the rows whose connections are free: its top, and what is below.
    let (mut tops, mut below) = (HashMap::new(), vec![None; entries.len()]);
    let mut earlier = vec![0; entries.len()];
    for (row, entry) in (0u32..).zip(entries).filter(|(_, entry)| entry.client != 0) {
        while let Some(&Reverse((end, ended))) = in_progress.peek()
            && end <= entry.time
        {
            in_progress.pop();
            below[ended as usize] = tops.insert(entries[ended as usize].client, ended);
        }
        if entry.reuse != Reuse::Opens
            && let Some(free) = tops.remove(&entry.client)
        {
            earlier[row as usize] = row - free;
            tops.extend(below[free as usize].map(|next| (entry.client, next)));
        }
        in_progress.push(Reverse((entry.time + entry.whole(), row)));
    }
    Connections::Kept(earlier)
}
