//! `--vary KEY=VALUES`, and the points that several of them span.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::range;
use crate::input::InputError;
use crate::limits;
use crate::units::format_count;

/// Every combination of some keys' values. Points are numbered from 0, the last key changing
/// fastest. There is at least one, and at most [`limits::POINTS`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Varied>")]
pub struct Grid(Vec<Varied>);

/// A scenario key and the values that it takes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Varied {
    /// As for `--set`.
    pub key: String,
    /// In the order given, each once.
    pub values: Vec<Value>,
    /// Each value as `--set` takes it. Empty if read from results.
    #[serde(skip)]
    typed: Vec<String>,
}

impl Grid {
    /// Reads the arguments of `--vary`.
    pub fn parse(arguments: &[String]) -> Result<Self, InputError> {
        let mut keys: Vec<Varied> = Vec::new();
        for text in arguments.iter().take(limits::VARIED_KEYS + 1) {
            let varied = Varied::parse(text)
                .and_then(|new| keys.iter().try_for_each(|old| new.check_after(old)).map(|()| new));
            keys.push(varied.map_err(|error| error.within(format!("--vary {text}")))?);
        }
        Self::try_from(keys).map_err(|cause| {
            let remedy = "take longer steps, then sweep again where it matters";
            InputError::new(cause).within("--vary").remedy(remedy)
        })
    }

    /// The keys, in the order given.
    pub fn keys(&self) -> &[Varied] {
        &self.0
    }

    /// The number of points.
    pub fn size(&self) -> usize {
        self.0.iter().map(|varied| varied.values.len()).product()
    }

    /// For each key, the place of its value at point `number`.
    pub fn places(&self, mut number: usize) -> Vec<usize> {
        let mut places = vec![0; self.0.len()];
        for (place, varied) in places.iter_mut().zip(&self.0).rev() {
            (number, *place) = (number / varied.values.len(), number % varied.values.len());
        }
        places
    }

    /// The keys and their values at point `number`.
    pub fn point(&self, number: usize) -> Map<String, Value> {
        let pair = |(varied, at): (&Varied, usize)| (varied.key.clone(), varied.values[at].clone());
        self.0.iter().zip(self.places(number)).map(pair).collect()
    }

    /// The same as overrides of a scenario.
    pub fn overrides(&self, number: usize) -> Vec<String> {
        let set = |(varied, at): (&Varied, usize)| {
            let typed = varied.typed.get(at).cloned();
            format!("{}={}", varied.key, typed.unwrap_or_else(|| spelling(&varied.values[at])))
        };
        self.0.iter().zip(self.places(number)).map(set).collect()
    }

    /// The opposite of [`point`](Self::point).
    pub fn numbering(&self) -> impl Fn(&Map<String, Value>) -> Option<usize> {
        let places: Vec<HashMap<&Value, usize>> =
            self.0.iter().map(|varied| varied.values.iter().zip(0..).collect()).collect();
        move |point| {
            self.0.iter().zip(&places).try_fold(0, |number, (varied, places)| {
                Some(number * varied.values.len() + places.get(point.get(&varied.key)?)?)
            })
        }
    }
}

impl TryFrom<Vec<Varied>> for Grid {
    type Error = String;

    fn try_from(keys: Vec<Varied>) -> Result<Self, String> {
        let counts = || keys.iter().map(|varied| varied.values.len());
        let size = counts().fold(1, usize::saturating_mul);
        if keys.is_empty() || size == 0 {
            Err("a sweep needs a key to vary, and values for it".to_owned())
        } else if keys.len() > limits::VARIED_KEYS {
            Err(format!("a sweep varies at most {} keys", limits::VARIED_KEYS))
        } else if size > limits::POINTS {
            let factors = Vec::from_iter(counts().map(|count| format_count(count as u64)));
            let limit = format_count(limits::POINTS as u64);
            Err(format!("the grid has {} points; the limit is {limit}", factors.join(" × ")))
        } else {
            Ok(Self(keys))
        }
    }
}

impl PartialEq for Varied {
    fn eq(&self, other: &Self) -> bool {
        (&self.key, &self.values) == (&other.key, &other.values)
    }
}

impl Varied {
    fn parse(text: &str) -> Result<Self, InputError> {
        let example =
            "write, for example, --vary arrivals.rate=50,100,200 or --vary work.io=10ms..50ms:10ms";
        let (key, list) = (text.split_once('=').filter(|(key, _)| !key.trim().is_empty()))
            .ok_or_else(|| InputError::new("a key and its values are needed").remedy(example))?;
        // By their meaning, so that `1s` and `1000ms` are one point.
        let mut distinct = IndexMap::new();
        for item in items(list) {
            if item.len() == 3
                && item.starts_with('0')
                && item.bytes().all(|it| it.is_ascii_digit())
            {
                return Err(InputError::new(format!(
                    "`{item}` looks like part of a longer number"
                ))
                .remedy("commas separate values: write 1000, not 1,000"));
            }
            for typed in range::expand(item)?.unwrap_or_else(|| vec![item.to_owned()]) {
                let value = value(&typed);
                let meaning = range::meaning(&spelling(&value));
                distinct.entry(meaning).or_insert((value, typed));
            }
            if distinct.len() > limits::POINTS {
                return Err(range::too_many());
            }
        }
        if distinct.is_empty() {
            return Err(InputError::new("the key has no values").remedy(example));
        }
        let (values, typed) = distinct.into_values().unzip();
        Ok(Self { key: key.trim().to_owned(), values, typed })
    }

    /// Refuses a key that would undo an `earlier` one.
    fn check_after(&self, earlier: &Self) -> Result<(), InputError> {
        let (key, other) = (self.key.as_str(), earlier.key.as_str());
        let (cause, remedy) = match (key, other) {
            _ if key == other => {
                (format!("`{key}` is varied twice"), "list all its values in one --vary")
            }
            ("duration", "requests") | ("requests", "duration") => {
                ("`duration` and `requests` replace each other".to_owned(), "vary one of them")
            }
            _ if other.strip_prefix(key).is_some_and(|rest| rest.starts_with('.')) => {
                (format!("`{key}` replaces `{other}`"), "put it first")
            }
            _ => return Ok(()),
        };
        Err(InputError::new(cause).remedy(remedy))
    }

    /// The values as numbers, if all are of one kind, and the suffix that a metric of that kind
    /// has: `_s`, `_bytes`, `_per_s` or none.
    pub fn magnitudes(&self) -> Option<(Vec<f64>, &'static str)> {
        range::magnitudes(&Vec::from_iter(self.values.iter().map(spelling)))
    }
}

/// A value as people read it: text without quotes.
pub fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// As for `--set`, what is no TOML value is text.
fn value(typed: &str) -> Value {
    match typed.parse() {
        Ok(toml::Value::Datetime(_)) | Err(_) => typed.into(),
        Ok(toml::Value::Float(number)) if !number.is_finite() => typed.into(),
        Ok(other) => serde_json::json!(other),
    }
}

/// Splits at the commas outside brackets and quotes. Blank items are left out.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0, None);
    let is_separator = move |letter: char| {
        match (letter, quote) {
            (_, Some(open)) => quote = (letter != open).then_some(open),
            ('"' | '\'', _) => quote = Some(letter),
            ('{' | '[', _) => depth += 1,
            ('}' | ']', _) => depth -= 1,
            _ => return letter == ',' && depth <= 0,
        }
        false
    };
    list.split(is_separator).map(str::trim).filter(|item| !item.is_empty())
}
