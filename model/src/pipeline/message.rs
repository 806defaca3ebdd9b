//! What flows through a pipeline.

use crate::layout::Parcel;
use crate::time::{NEVER, Nanos};

/// A request in a pipeline. Its producer seals it with a checksum, which the last stage verifies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Message {
    /// Its contents. `is_last` marks the end of an item, and is not sealed.
    pub parcel: Parcel,
    /// When the first stage began on it.
    pub start: Nanos,
    /// When it joined its queue, if workers linger there.
    pub queued_at: Nanos,
    /// Of the contents.
    pub checksum: u64,
}

impl Message {
    /// A message that is an item of its own.
    #[inline]
    pub fn sealed(parcel: Parcel) -> Self {
        let parcel = Parcel { is_last: true, ..parcel };
        Self { parcel, start: NEVER, queued_at: 0, checksum: checksum(&parcel) }
    }

    /// Whether its contents are those that were sealed.
    #[inline]
    pub fn is_intact(&self) -> bool {
        self.checksum == checksum(&self.parcel)
    }
}

/// Each step is one-to-one, so a change in any single field changes the sum.
#[inline]
fn checksum(parcel: &Parcel) -> u64 {
    let Parcel { id, arrival, effort, addressee, .. } = *parcel;
    let fields = [id, arrival, effort.cpu, effort.io, effort.memory, addressee.into()];
    let step =
        |sum: u64, field: u64| (sum ^ field).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    fields.into_iter().fold(1, step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_and_a_blank_message_fail_the_check() {
        let message = Message::sealed(Parcel { id: 7, arrival: 1000, ..Parcel::default() });
        assert!(message.is_intact());
        assert!(!Message::default().is_intact());
        let flips: [fn(&mut Parcel, u32); 6] = [
            |parcel, bit| parcel.id ^= 1 << bit,
            |parcel, bit| parcel.arrival ^= 1 << bit,
            |parcel, bit| parcel.effort.cpu ^= 1 << bit,
            |parcel, bit| parcel.effort.io ^= 1 << bit,
            |parcel, bit| parcel.effort.memory ^= 1 << bit,
            |parcel, bit| parcel.addressee ^= 1 << (bit % 32),
        ];
        for (flip, bit) in flips.iter().flat_map(|flip| (0..64).map(move |bit| (flip, bit))) {
            let mut damaged = message;
            flip(&mut damaged.parcel, bit);
            assert!(!damaged.is_intact());
        }
    }
}
