//! Queues with exponential gaps and work, solved as one birth-and-death chain.

use statrs::function::gamma::ln_gamma;

use super::Values;
use crate::numeric::solve;

/// A chain with more likely states than this is not solved.
const MOST_STATES: usize = 2_000_000;

/// Where requests come from. Rates are per second.
#[derive(Debug, Clone, Copy)]
pub(super) enum Sources {
    Poisson(f64),
    /// Each client that has no request in the pool sends one at `rate`.
    Finite {
        clients: u32,
        rate: f64,
    },
}

/// The steady state of `workers` serving first come, first served.
pub(super) struct Chain {
    workers: f64,
    /// Mean work, in seconds.
    work: f64,
    throughput: f64,
    lost_share: Option<f64>,
    queue_mean: f64,
    /// By `k`: the chance that an admitted request must wait for more than `k` completions.
    waits_beyond: Vec<f64>,
    /// The same for waiting and being served, in stages of that length.
    stays_beyond: Vec<f64>,
}

impl Chain {
    /// `None` if there is no steady state, or it has too many states.
    pub fn solve(
        sources: Sources,
        workers: u32,
        work: f64,
        capacity: Option<usize>,
    ) -> Option<Self> {
        let size = workers as usize;
        let offered = |present: usize| match sources {
            Sources::Poisson(rate) => rate,
            Sources::Finite { clients, rate } => {
                rate * (clients as usize).saturating_sub(present) as f64
            }
        };
        let full = capacity.map_or(usize::MAX, |capacity| size.saturating_add(capacity));
        if matches!((sources, capacity), (Sources::Poisson(rate), None) if rate * work >= size as f64)
        {
            return None;
        }

        // Logarithms, as the weights of a large pool overflow. They rise, then fall.
        let (mut logs, mut log, mut highest) = (vec![0.0], 0.0f64, 0.0f64);
        while logs.len() <= full && log > highest - 45.0 {
            log += (offered(logs.len() - 1) * work / logs.len().min(size) as f64).ln();
            highest = highest.max(log);
            logs.push(log);
            if logs.len() > MOST_STATES {
                return None;
            }
        }
        let total: f64 = logs.iter().map(|log| (log - highest).exp()).sum();
        let chances = || logs.iter().map(|log| (log - highest).exp() / total).enumerate();

        // By the number of completions to wait for: the rate of the requests admitted.
        let mut admitted = vec![0.0; logs.len().saturating_sub(size) + 1];
        for (present, chance) in chances().take(full) {
            admitted[(present + 1).saturating_sub(size)] += chance * offered(present);
        }
        let throughput: f64 = admitted.iter().sum();
        let mut chain = Self {
            workers: workers.into(),
            work,
            throughput,
            lost_share: capacity.map(|_| chances().nth(full).map_or(0.0, |(_, chance)| chance)),
            queue_mean: chances()
                .map(|(present, chance)| present.saturating_sub(size) as f64 * chance)
                .sum(),
            waits_beyond: Vec::new(),
            stays_beyond: Vec::new(),
        };
        // A full pool completes one request a stage. A request in service is that one with chance
        // 1 / workers, so it stays a geometric number of stages.
        let (mut waiting, mut in_service) = (1.0, 0.0);
        for rate in admitted {
            waiting -= rate / throughput;
            in_service = in_service * chain.stays_on() + rate / throughput;
            chain.waits_beyond.push(waiting.max(0.0));
            chain.stays_beyond.push(waiting.max(0.0) + in_service);
        }
        Some(chain)
    }

    pub fn mean_latency(&self) -> f64 {
        self.queue_mean / self.throughput + self.work
    }

    pub fn metrics(&self) -> Values {
        let latency = |share| self.percentile(&self.stays_beyond, share);
        let mut values = vec![
            ("latency_mean_s", self.mean_latency()),
            ("latency_p50_s", latency(0.5)),
            ("latency_p90_s", latency(0.9)),
            ("latency_p99_s", latency(0.99)),
            ("latency_p999_s", latency(0.999)),
            ("wait_mean_s", self.queue_mean / self.throughput),
            ("wait_p99_s", self.percentile(&self.waits_beyond, 0.99)),
            ("queued_share", self.waits_beyond[0]),
            ("throughput_per_s", self.throughput),
            ("queue_mean", self.queue_mean),
            ("idle_mean", self.workers - self.throughput * self.work),
        ];
        values.extend(self.lost_share.map(|share| ("lost_share", share)));
        values
    }

    fn stays_on(&self) -> f64 {
        1.0 - self.workers.recip()
    }

    /// A percentile, in seconds, of a time that lasts more than `k` stages with chance `beyond[k]`.
    /// Past the end of `beyond`, only service remains.
    fn percentile(&self, beyond: &[f64], share: f64) -> f64 {
        if beyond[0] <= 1.0 - share {
            return 0.0;
        }
        let last = beyond.len() - 1;
        // The stages that fit in a time are Poisson, and nearly all lie within 8 deviations.
        let within = |stages: f64| {
            let reach = 8.0 * stages.sqrt() + 20.0;
            let (first, end) = ((stages - reach).max(0.0) as usize, (stages + reach) as usize);
            let mut chance =
                (first as f64 * stages.ln() - stages - ln_gamma(first as f64 + 1.0)).exp();
            let mut decay = self.stays_on().powf(first.saturating_sub(last) as f64);
            let mut longer = 0.0;
            for count in first..=end {
                longer += chance * beyond[count.min(last)] * decay;
                chance *= stages / (count + 1) as f64;
                decay *= if count >= last { self.stays_on() } else { 1.0 };
            }
            1.0 - longer
        };
        let longest = 2.0 * last as f64 + 30.0 * self.workers;
        solve(within, share, 1e-12, longest) * self.work / self.workers
    }
}
