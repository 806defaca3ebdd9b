//! Which keys get a slider, and the values at which each stops.

use poolsim_model::limits;
use poolsim_model::units::{parse_duration, parse_rate, parse_size};
use serde_json::Value as Json;
use toml_edit::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// From the first to at most the second.
    Count(u32, u32),
    /// Per second.
    Rate,
    /// From the first, to at least the second.
    Number(f64, f64),
    /// From 0 to 1.
    Share,
    /// In nanoseconds.
    Time {
        has_zero: bool,
    },
    WholeSeconds,
    Bytes,
}

const TIMES: [(f64, &str); 4] = [(1e9, "s"), (1e6, "ms"), (1e3, "us"), (1.0, "ns")];
const SIZES: [(f64, &str); 7] = [
    ((1 << 30) as f64, "GiB"),
    (1e9, "GB"),
    ((1 << 20) as f64, "MiB"),
    (1e6, "MB"),
    (1024.0, "KiB"),
    (1e3, "kB"),
    (1.0, "B"),
];
/// The stops in each power of ten of a logarithmic scale.
const LADDER: [f64; 10] = [10.0, 12.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0, 60.0, 80.0];

impl Scale {
    /// The scale of the key at the end of `path`, if it gets a slider.
    pub fn of(path: &[String]) -> Option<Self> {
        let from = |least| Self::Count(least, limits::WORKERS);
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        let key = match path[..] {
            [.., key, "mean" | "value"] | [.., key] => key,
            [] => return None,
        };
        Some(match key {
            "rate" | "ramp_to" => Self::Rate,
            "size"
            | "high"
            | "batch"
            | "max"
            | "requests"
            | "clients"
            | "sources"
            | "count"
            | "addressees"
            | "lanes"
            | "take"
            | "put"
            | "io_slots"
            | "max_jobs"
            | "job_size"
            | "max_children"
            | "min_spare_servers"
            | "max_spare_servers"
            | "start_servers"
            | "max_request_workers"
            | "capacity" => from(1),
            "low" | "ahead" | "core" | "min" => from(0),
            "max_processes" | "processes" => Self::Count(1, limits::SERVER_PROCESSES),
            "slots" => from(3),
            "retries" => Self::Count(0, limits::RETRIES.into()),
            "cpus" if path[0] == "machine" => from(1),
            "cpus" | "speed" => Self::Number(0.1, 4.0),
            "cv" => Self::Number(0.0, 4.0),
            "io_slowdown" => Self::Number(0.0, 0.0),
            "jitter" | "retry_budget" => Self::Share,
            "think" | "create_time" | "startup_time" | "request_overhead" | "switch_time"
            | "backoff" | "linger" => Self::Time { has_zero: path.last() != Some(&"mean") },
            "cpu" | "io" | "gap" | "on" | "off" | "delay" | "period" | "timeout" | "max_wait"
            | "keep_alive" | "idle_timeout" | "crash_every" => Self::Time { has_zero: false },
            "process_idle_timeout" => Self::WholeSeconds,
            "memory" => Self::Bytes,
            _ => return None,
        })
    }

    /// `None` for what is no quantity, such as `"unlimited"`.
    pub fn read(self, value: &Json) -> Option<f64> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let number = match (self, text.strip_suffix('%')) {
            (Self::Rate, _) => parse_rate(&text).ok(),
            (Self::Time { .. } | Self::WholeSeconds, _) => {
                parse_duration(&text).ok().map(|nanos| nanos as f64)
            }
            (Self::Bytes, _) => parse_size(&text).ok().map(|bytes| bytes as f64),
            (_, Some(percent)) => percent.trim().parse().ok().map(|it: f64| it / 100.0),
            (_, None) => text.parse().ok(),
        };
        number.filter(|number| number.is_finite() && *number >= 0.0)
    }

    /// Round values in order, around `value` and with it.
    pub fn stops(self, value: f64) -> Vec<f64> {
        let or = |usual: f64| if value > 0.0 { value } else { usual };
        let mut stops = match self {
            Self::Count(least, most) => {
                let top = (4.0 * value).max(32.0).min(most.into());
                let step = round_below(top / 100.0).max(1.0);
                // Small counts matter most, however large the present one is.
                [even(least.into(), 10.0, 1.0), even(least.into(), top, step)].concat()
            }
            Self::Rate => {
                let step = round_below(or(50.0) / 40.0);
                even(step, 2.5 * or(50.0), step)
            }
            Self::Number(least, top) => {
                let top = top.max(3.0 * or(0.1));
                even(least, top, round_below(top / 40.0))
            }
            Self::Share => even(0.0, 1.0, 0.01),
            Self::WholeSeconds => even(1e9, 60e9, 1e9),
            Self::Time { has_zero } => {
                let mut stops = ladder(or(2e7) / 20.0, or(2e7) * 20.0);
                stops.extend(has_zero.then_some(0.0));
                stops
            }
            Self::Bytes => {
                let middle = or(SIZES[2].0);
                // Counted in a unit that keeps every stop whole, and binary if the value is.
                let base: f64 = if middle % 1000.0 == 0.0 { 1000.0 } else { 1024.0 };
                let unit = base.powf((middle / 10.0).log(base).floor().max(0.0));
                let rungs = ladder(middle / unit / 10.0, middle / unit * 10.0).into_iter();
                rungs.filter(|rung| rung.fract() == 0.0).map(|rung| rung * unit).collect()
            }
        };
        stops.push(value);
        stops.sort_by(f64::total_cmp);
        stops.dedup();
        stops
    }

    /// As a scenario has it.
    pub fn written(self, value: f64) -> Value {
        match self {
            Self::Time { .. } | Self::WholeSeconds | Self::Bytes | Self::Share => {
                let (number, unit) = self.in_unit(value);
                format!("{number}{unit}").into()
            }
            _ if value.fract() == 0.0 => (value as i64).into(),
            _ => value.into(),
        }
    }

    /// As the page shows it.
    pub fn shown(self, value: f64) -> String {
        match self.in_unit(value) {
            (number, "us") => format!("{number} µs"),
            (number, unit @ ("" | "%" | "/s")) => format!("{number}{unit}"),
            (number, unit) => format!("{number} {unit}"),
        }
    }

    fn in_unit(self, value: f64) -> (f64, &'static str) {
        let (size, name) = match self {
            Self::Time { .. } | Self::WholeSeconds => unit_of(value, &TIMES),
            Self::Bytes => unit_of(value, &SIZES),
            Self::Share => (0.01, "%"),
            Self::Rate => (1.0, "/s"),
            Self::Count(..) | Self::Number(..) => (1.0, ""),
        };
        (tidy(value / size), name)
    }
}

/// The largest unit in which `value` is at least 1 and has at most two decimals.
fn unit_of(value: f64, units: &[(f64, &'static str)]) -> (f64, &'static str) {
    let fits = |(size, _): &&(f64, &str)| {
        value == 0.0 || (value >= *size && tidy(100.0 * value / size).fract() == 0.0)
    };
    *units.iter().find(fits).unwrap_or(&units[units.len() - 1])
}

/// The greatest 1, 2 or 5 times a power of ten that is not above `value`.
fn round_below(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    [5.0, 2.0].map(|it| it * power).into_iter().find(|it| *it <= value).unwrap_or(power)
}

/// `least`, and the multiples of `step` between it and `most`.
fn even(least: f64, most: f64, step: f64) -> Vec<f64> {
    let multiples = (0..1000).map(|index| tidy(f64::from(index) * step));
    multiples.take_while(|it| *it <= most).filter(|it| least < *it).chain([least]).collect()
}

fn ladder(least: f64, most: f64) -> Vec<f64> {
    let rungs = (-2..18).flat_map(|power| LADDER.map(|rung| tidy(rung * 10f64.powi(power))));
    rungs.filter(|rung| (least..=most).contains(rung)).collect()
}

/// Without the dust of binary fractions.
fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}
