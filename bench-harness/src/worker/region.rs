//! Memory that is really mapped, touched and evicted.

use std::io;

use memmap2::{Advice, MmapMut, UncheckedAdvice};
use rustix::param::page_size;

/// Pages touched at one go: about a time slice's worth.
const STRIDE: usize = 256;

/// Private pages, of which the first `resident` are in memory. The default has none.
#[derive(Default)]
pub(crate) struct Region {
    mapping: Option<MmapMut>,
    resident: usize,
}

impl Region {
    /// The pages that [`Self::fault_afresh`] faults on.
    pub const FAULTS: usize = 8;

    /// Maps `bytes` without touching them.
    pub fn new(bytes: u64) -> io::Result<Self> {
        if bytes == 0 {
            return Ok(Self::default());
        }
        let length = usize::try_from(bytes).map_err(io::Error::other)?;
        let mapping = memmap2::MmapOptions::new().len(length).no_reserve_swap().map_anon()?;
        // With huge pages the cost would not be in proportion to the size. A kernel without them
        // refuses the advice, which is as good.
        _ = mapping.advise(Advice::NoHugePage);
        Ok(Self { mapping: Some(mapping), resident: 0 })
    }

    /// Touches some more pages, up to `part` of all. Returns whether more remain.
    pub fn grow_towards(&mut self, part: f64) -> bool {
        let wanted = self.pages(part);
        let end = wanted.min(self.resident + STRIDE);
        if let Some(mapping) = &mut self.mapping {
            (self.resident..end).for_each(|page| mapping[page * page_size()] = 1);
            std::hint::black_box(mapping);
        }
        self.resident = self.resident.max(end);
        self.resident < wanted
    }

    /// Evicts pages until at most `part` of all are in memory.
    pub fn shrink_to(&mut self, part: f64) {
        let kept = self.pages(part);
        if let Some(mapping) = self.mapping.as_mut().filter(|_| kept < self.resident) {
            let start = kept * page_size();
            // SAFETY: this zeroes the pages. Nothing else refers to them, as we hold `&mut self`.
            _ = unsafe {
                mapping.unchecked_advise_range(
                    UncheckedAdvice::DontNeed,
                    start,
                    mapping.len() - start,
                )
            };
            self.resident = kept;
        }
    }

    /// Evicts a few pages and faults them in again, mapping them first if need be.
    pub fn fault_afresh(&mut self) {
        if self.mapping.is_none() {
            *self = Self::new((Self::FAULTS * page_size()) as u64).unwrap_or_default();
        }
        self.shrink_to(0.0);
        self.grow_towards(1.0);
    }

    fn pages(&self, part: f64) -> usize {
        let all = self.mapping.as_ref().map_or(0, |mapping| mapping.len().div_ceil(page_size()));
        (all as f64 * part).ceil() as usize
    }
}
