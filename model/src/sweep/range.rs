//! `A..B:STEP`, in exact decimal arithmetic and in the units that it was written in.

use crate::input::InputError;
use crate::limits;
use crate::time::seconds;
use crate::units::{format_count, parse_duration, parse_rate, parse_size};

/// Amounts are whole numbers of this part of their unit.
const DECIMALS: u32 = 12;
const ONE: i128 = 10i128.pow(DECIMALS);
const FORMS: &str =
    "write a range as 1..8, 0.5..0.9:0.1, 10ms..50ms:10ms, or 1..256:x4 to multiply";

/// A number with its unit, which may be empty.
#[derive(Clone, Copy)]
struct Amount<'a> {
    parts: i128,
    unit: &'a str,
}

/// The values of `item`, both ends included, or `None` if it is no range.
pub(super) fn expand(item: &str) -> Result<Option<Vec<String>>, InputError> {
    let Some((from, rest)) = item.split_once("..") else { return Ok(None) };
    // A path such as `../a.csv` has the dots too.
    let Some(from) = Amount::parse(from).filter(|_| !rest.starts_with('/')) else {
        return Ok(None);
    };
    let refuse = |cause: String| InputError::new(cause).remedy(FORMS);
    let amount = |text| {
        Amount::parse(text)
            .ok_or_else(|| refuse(format!("in the range `{item}`, `{text}` is not a number")))
    };
    let (to, step) =
        rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step.trim())));
    let factor = step.and_then(|step| step.strip_prefix(['x', 'X', '*']));
    if to.starts_with('.') {
        return Err(refuse(format!("`{item}` has three dots")));
    }
    let mut amounts = vec![from, amount(to)?];
    amounts.extend(step.filter(|_| factor.is_none()).map(amount).transpose()?);
    let unit = unify(&mut amounts)
        .ok_or_else(|| refuse(format!("the units in `{item}` do not go together")))?;
    let (from, to, step) = (amounts[0].parts, amounts[1].parts, amounts.get(2).map(|it| it.parts));

    let values = match (factor.map(amount).transpose()?, step) {
        (Some(factor), _)
            if factor.parts <= ONE || factor.parts % ONE != 0 || !factor.unit.is_empty() =>
        {
            return Err(refuse(format!("the factor in `{item}` is not a whole number above 1")));
        }
        (Some(_), _) if from.min(to) <= 0 => {
            return Err(refuse(format!("`{item}` multiplies, so its ends must be above 0")));
        }
        (Some(factor), _) => multiples(from, to, factor.parts / ONE),
        (None, Some(0)) => return Err(refuse(format!("the step of `{item}` is zero"))),
        (None, Some(..0)) if from < to => {
            return Err(refuse(format!("the step of `{item}` leads away from its end")));
        }
        (None, None) if (to - from) % ONE != 0 => {
            return Err(refuse(format!("`{item}` needs a step, as steps of 1 miss its end")));
        }
        (None, step) => steps(from, to, step.unwrap_or(ONE).abs())?,
    };
    Ok(Some(values.into_iter().map(|parts| format!("{}{unit}", decimal(parts))).collect()))
}

pub(super) fn too_many() -> InputError {
    let limit = format_count(limits::POINTS as u64);
    InputError::new(format!("these are more values than the limit of {limit} points"))
        .remedy("give a longer step, as in 100..5000:100, or multiply, as in 1..65536:x2")
}

/// Text that is the same for two spellings of one amount.
pub(super) fn meaning(text: &str) -> String {
    match Amount::parse(text) {
        // Seeds can be too long for a float.
        Some(Amount { parts, unit: "" }) => decimal(parts),
        _ => match magnitudes(&[text.to_owned()]) {
            Some((numbers, suffix)) => format!("{}{suffix}", numbers[0]),
            None => text.to_owned(),
        },
    }
}

/// See [`Varied::magnitudes`](super::Varied::magnitudes).
pub(super) fn magnitudes(texts: &[String]) -> Option<(Vec<f64>, &'static str)> {
    type Reader = fn(&str) -> Option<f64>;
    let readers: [(Reader, &str); 4] = [
        (plain_number, ""),
        (|text| parse_duration(text).ok().map(seconds), "_s"),
        (|text| parse_size(text).ok().map(|bytes| bytes as f64), "_bytes"),
        (|text| parse_rate(text).ok(), "_per_s"),
    ];
    readers.into_iter().find_map(|(read, suffix)| {
        Some((texts.iter().map(|text| read(text)).collect::<Option<_>>()?, suffix))
    })
}

fn plain_number(text: &str) -> Option<f64> {
    let (digits, scale) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    digits.trim().parse().ok().map(|number: f64| number / scale).filter(|it| it.is_finite())
}

/// The last step is shorter if it has to be.
fn steps(from: i128, to: i128, step: i128) -> Result<Vec<i128>, InputError> {
    let count = (to - from).unsigned_abs().div_ceil(step.unsigned_abs());
    if count >= limits::POINTS as u128 {
        return Err(too_many());
    }
    let step = step * (to - from).signum();
    Ok((0..count as i128).map(|number| from + number * step).chain([to]).collect())
}

/// Multiplies up from the lower end.
fn multiples(from: i128, to: i128, factor: i128) -> Vec<i128> {
    let (least, most) = (from.min(to), from.max(to));
    let rising = std::iter::successors(Some(least), |value| value.checked_mul(factor));
    let mut values: Vec<i128> = rising.take_while(|&value| value < most).chain([most]).collect();
    if from > to {
        values.reverse();
    }
    values
}

/// Converts `amounts` to one unit: the smallest of theirs, if the others are multiples of it.
fn unify<'a>(amounts: &mut [Amount<'a>]) -> Option<&'a str> {
    // Zero needs no unit.
    let mut units = amounts.iter().filter(|it| it.parts != 0 || !it.unit.is_empty());
    let first = units.next().map_or("", |amount| amount.unit);
    if units.all(|amount| amount.unit.eq_ignore_ascii_case(first)) {
        return Some(first);
    }
    let sizes = |parse: fn(&str) -> Result<u64, String>| {
        let size = |amount: &Amount<'_>| match (amount.parts, amount.unit) {
            (0, "") => Some(0),
            (_, unit) => parse(&format!("1{unit}")).ok(),
        };
        amounts.iter().map(size).collect::<Option<Vec<u64>>>()
    };
    let (sizes, base) =
        (sizes(parse_duration).zip(Some("ns"))).or_else(|| sizes(parse_size).zip(Some("B")))?;
    let named = sizes.iter().zip(&*amounts).map(|(&size, amount)| (size, amount.unit));
    let (smallest, unit) = (named.filter(|&(size, _)| size > 0).min())
        .filter(|(smallest, _)| sizes.iter().all(|size| size % smallest == 0))
        .unwrap_or((1, base));
    for (amount, size) in amounts.iter_mut().zip(sizes) {
        amount.parts = bounded(amount.parts.checked_mul((size / smallest).into())?)?;
    }
    Some(unit)
}

/// Leaves room for the difference of two amounts.
fn bounded(parts: i128) -> Option<i128> {
    (parts.unsigned_abs() < 1 << 120).then_some(parts)
}

fn decimal(parts: i128) -> String {
    let (sign, size) = (if parts < 0 { "-" } else { "" }, parts.abs());
    let text = format!("{sign}{}.{:02$}", size / ONE, size % ONE, DECIMALS as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl<'a> Amount<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let is_numeric = |letter: char| letter.is_ascii_digit() || "+-._".contains(letter);
        let (number, rest) = text.split_at(text.find(|it| !is_numeric(it)).unwrap_or(text.len()));
        let exponent = rest.strip_prefix(['e', 'E']).and_then(|digits| digits.parse::<i8>().ok());
        let unit = if exponent.is_some() { "" } else { rest.trim() };
        let number = number.replace('_', "");
        let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let shift = i64::from(DECIMALS) + i64::from(exponent.unwrap_or(0)) - fraction.len() as i64;
        let parts = digits.checked_mul(10i128.checked_pow(shift.try_into().ok()?)?)?;
        Some(Self { parts: bounded(parts)?, unit }).filter(|_| !unit.contains([':', '.']))
    }
}
