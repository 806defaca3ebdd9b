//! Durations, sizes and rates as people write and read them.

use jiff::{SignedDuration, Span, SpanRelativeTo};

use crate::limits;
use crate::time::{Nanos, SECOND, seconds};

/// Reads a duration such as `250us`, `1.5 ms`, `1h30m` or `2d`.
pub fn parse_duration(text: &str) -> Result<Nanos, String> {
    let spelled = plain_spaces(text).to_lowercase().replace('μ', "u");
    if let Ok(number) = spelled.parse::<f64>() {
        return unitless(number, text);
    }
    let digits = |tail: &str| tail.bytes().take_while(u8::is_ascii_digit).count();
    if spelled.split_once(',').is_some_and(|(_, tail)| digits(tail) == 3) {
        return Err(format!("the comma in `{text}` may mark decimals or thousands"));
    }
    let of_span = |text: &str| {
        text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
    };
    // A span has no exponent, no leading point and no fraction of a day.
    let scaled = || {
        let (number, unit) = spelled.split_at(spelled.rfind(|it: char| it.is_ascii_digit())? + 1);
        let unit = of_span(&format!("1{unit}"))?.as_secs_f64();
        SignedDuration::try_from_secs_f64(number.parse::<f64>().ok()? * unit).ok()
    };
    let duration =
        of_span(&spelled).or_else(scaled).ok_or_else(|| format!("`{text}` is not a duration"))?;
    match Nanos::try_from(duration.as_nanos()) {
        _ if duration.is_negative() => Err(format!("`{text}` is negative")),
        Ok(nanos) if nanos <= limits::DURATION => Ok(nanos),
        _ => Err(format!("`{text}` is longer than the limit of 10 years")),
    }
}

/// Reads a size such as `8MiB` or `1.5 GB`, in bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    if let Ok(number) = text.trim().parse::<f64>() {
        return unitless(number, text);
    }
    let plain = plain_spaces(text);
    match plain.parse::<bytesize::ByteSize>() {
        // Slurm, PHP and Java mean powers of 1,024 by these, and Kubernetes powers of 1,000.
        Ok(_) if !plain.ends_with(['b', 'B', 'i', 'I']) => {
            Err(format!("`{text}` may be decimal, as in `{plain}B`, or binary, as in `{plain}iB`"))
        }
        Ok(size) if size.as_u64() <= limits::MEMORY => Ok(size.as_u64()),
        Ok(_) => Err(format!("`{text}` is larger than the limit of 1 PiB")),
        Err(_) => Err(format!("`{text}` is not a size")),
    }
}

/// `text` trimmed, with a space for each no-break space that came with it from a page.
fn plain_spaces(text: &str) -> String {
    text.trim().replace(char::is_whitespace, " ")
}

/// Only zero means the same in every unit.
fn unitless(number: f64, text: &str) -> Result<u64, String> {
    if number == 0.0 { Ok(0) } else { Err(format!("`{text}` has no unit")) }
}

/// Reads a rate such as `50`, `900/s`, `30 req/min` or `5/100ms`, per second.
pub fn parse_rate(text: &str) -> Result<f64, String> {
    let not_a_rate = || format!("`{text}` is not a rate");
    let (count, period) = text.split_once('/').unwrap_or((text, "s"));
    let count = count.trim().trim_end_matches("requests").trim_end_matches("req");
    let count: f64 = count.trim().parse().map_err(|_| not_a_rate())?;
    let period = parse_duration(period).or_else(|_| parse_duration(&format!("1{}", period.trim())));
    match period.map(|period| count / seconds(period)) {
        Ok(rate) if rate < 0.0 => Err(format!("`{text}` is negative")),
        Ok(rate) if rate <= limits::RATE => Ok(rate),
        Ok(rate) if rate.is_finite() => {
            Err(format!("`{text}` is above the limit of 100 million a second"))
        }
        _ => Err(not_a_rate()),
    }
}

/// A number to three significant digits, with thousands separated: `0.0123`, `45.6`, `12,345`.
pub fn format_number(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    }
    if value.abs() >= 999.5 {
        let sign = if value < 0.0 { "-" } else { "" };
        return match value.abs() < 1e18 {
            true => format!("{sign}{}", format_count(value.abs().round() as u64)),
            false => format!("{value:.2e}"),
        };
    }
    // The factor makes 9.996 count as two digits before the point, as it will once rounded.
    let decimals = 2.0 - (value.abs() * 1.0005).log10().floor();
    format!("{value:.*}", decimals.clamp(0.0, 9.0) as usize)
}

/// A whole number with thousands separated: `1,234,567`.
pub fn format_count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", format_count(count / 1000), count % 1000),
    }
}

/// A count with its noun, which takes an `s` unless there is one: `1 run`, `1,200 requests`.
pub fn format_counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", format_count(count), if count == 1 { "" } else { "s" })
}

/// Seconds in the unit that suits them: `250 µs`, `1.50 s`, `12.0 min`.
pub fn format_seconds(value: f64) -> String {
    let (unit, name) = match value.abs() {
        // Clocks count whole nanoseconds, so less than this is a rounding error.
        ..0.5e-9 => return "0 s".to_owned(),
        ..0.9995e-6 => (1e-9, "ns"),
        ..0.9995e-3 => (1e-6, "µs"),
        ..0.9995 => (1e-3, "ms"),
        ..120.0 => (1.0, "s"),
        ..36_000.0 => (60.0, "min"),
        _ => (3600.0, "h"),
    };
    format!("{} {name}", format_number(value / unit))
}

/// [`format_seconds`] for nanoseconds.
pub fn format_duration(duration: Nanos) -> String {
    format_seconds(duration as f64 / SECOND as f64)
}

/// Bytes in the binary unit that suits them: `30.0 MiB`.
pub fn format_bytes(bytes: f64) -> String {
    const UNITS: [&str; 6] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    let power = ((bytes.max(1.0).log2() / 10.0) as usize).min(UNITS.len() - 1);
    format!("{} {}", format_number(bytes / 1024f64.powi(power as i32)), UNITS[power])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_in_usual_spellings() {
        for text in ["1500us", "1.5ms", "1.5 MS", "1500µs", "1500μs", " 0.0015s ", "1,5ms"] {
            assert_eq!(parse_duration(text), Ok(1_500_000), "{text}");
        }
        for text in ["1.5\u{a0}ms", "1.5e-3s", ".0015s"] {
            assert_eq!(parse_duration(text), Ok(1_500_000), "{text}");
        }
        assert_eq!(parse_duration("1.5d"), Ok(129_600 * SECOND));
        assert_eq!(parse_duration("1h30m"), Ok(5400 * SECOND));
        assert_eq!(parse_duration("2d"), Ok(172_800 * SECOND));
        assert_eq!(parse_duration("0"), Ok(0));
        for text in ["5", "-1s", "fast", "", "1 month", "4000d", "nan", "-.5s", "1e99s"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_comma_that_may_separate_thousands_is_not_guessed() {
        assert!(parse_duration("1,500ms").is_err());
    }

    #[test]
    fn sizes_are_decimal_or_binary_as_written() {
        assert_eq!(parse_size("180MB"), Ok(180_000_000));
        assert_eq!(parse_size("1.5\u{a0}gib"), Ok(3 << 29));
        for text in ["512", "-1MB", "big", "9999PB", "4G", "4194304 k"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn rates_are_per_second_unless_they_say_otherwise() {
        for text in ["50", "50/s", "3000/min", "5 / 100ms", "180000/h", "50 req/s"] {
            assert_eq!(parse_rate(text), Ok(50.0), "{text}");
        }
        for text in ["-1", "nan", "inf", "1e9", "5/0s", "5/parsec"] {
            assert!(parse_rate(text).is_err(), "{text}");
        }
    }

    #[test]
    fn figures_have_three_digits() {
        assert_eq!(
            [0.0, 0.01234, 9.996, 45.67, 999.6, 1_234_567.0].map(format_number),
            ["0", "0.0123", "10.0", "45.7", "1,000", "1,234,567"]
        );
        assert_eq!(
            [0.99999, 0.00025, 119.0, 150.0, 5e-14].map(format_seconds),
            ["1.00 s", "250 µs", "119 s", "2.50 min", "0 s"]
        );
        assert_eq!(format_bytes(31_457_280.0), "30.0 MiB");
    }
}
