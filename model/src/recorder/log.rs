//! A record of each request, for `--per-request`.

use std::collections::VecDeque;

use crate::pool::Ending;
use crate::time::Nanos;
use crate::workload::Request;

/// Receives the record of each request of a replication, in order of id.
pub type RequestSink<'a> = &'a mut (dyn FnMut(RequestRecord) + Send);

/// What became of one request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestRecord {
    /// Counts from 0 in order of arrival. For a trace, the row.
    pub id: u64,
    /// When it was scheduled to arrive.
    pub arrival: Nanos,
    /// When a worker began the attempt that completed or failed.
    pub start: Option<Nanos>,
    /// When it completed, timed out or failed.
    pub finish: Option<Nanos>,
    /// How it ended.
    pub outcome: Outcome,
    /// The worker that began it, numbered from 0 in order of creation.
    pub worker: Option<u64>,
}

/// How a request ended. See [`Counts`](crate::results::Counts).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is described with its count")]
pub enum Outcome {
    Completed,
    Rejected,
    TimedOut,
    Failed,
    Unfinished,
}

impl Outcome {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Rejected => "rejected",
            Self::TimedOut => "timed_out",
            Self::Failed => "failed",
            Self::Unfinished => "unfinished",
        }
    }
}

/// Holds each record back until all earlier requests have their outcome.
pub(super) struct RequestLog<'a> {
    /// Consecutive ids, from the oldest request that is still open.
    records: VecDeque<RequestRecord>,
    sink: RequestSink<'a>,
}

impl<'a> RequestLog<'a> {
    pub fn new(sink: RequestSink<'a>) -> Self {
        Self { records: VecDeque::new(), sink }
    }

    pub fn open(&mut self, request: &Request) {
        let (id, arrival, outcome) = (request.id, request.arrival, Outcome::Unfinished);
        self.records.push_back(RequestRecord {
            id,
            arrival,
            start: None,
            finish: None,
            outcome,
            worker: None,
        });
    }

    pub fn close(&mut self, now: Nanos, ending: &Ending) {
        let index = ending.request.id - self.records[0].id;
        let record = &mut self.records[index as usize];
        (record.start, record.worker) = ending.served.unzip();
        record.finish = (ending.outcome != Outcome::Rejected).then_some(now);
        record.outcome = ending.outcome;
        while let Some(first) =
            self.records.pop_front_if(|first| first.outcome != Outcome::Unfinished)
        {
            (self.sink)(first);
        }
    }

    pub fn finish(self) {
        self.records.into_iter().for_each(self.sink);
    }
}
