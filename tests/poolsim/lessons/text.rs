//! Reading the numbers and the changes out of a lesson's text.

use poolsim::Results;
use poolsim::lessons::{self, Lesson};
use poolsim::results::Row;

/// A lesson's question, reason and things to try. Dropping it fails if any number or change in
/// them is unchecked.
pub struct Text {
    lesson: Lesson,
    /// The prose, with `#` for each number.
    outline: String,
    /// The numbers as written. A checked one is taken out.
    numbers: Vec<Option<String>>,
    /// The `--set` commands that are still to run.
    changes: std::vec::IntoIter<String>,
}

impl Text {
    /// The text of a lesson, and its run.
    pub fn of(name: &str) -> (Self, Run) {
        let lesson = lessons::find(name).unwrap();
        let html = [lesson.question_html(), lesson.reason_html(), lesson.try_html()].concat();
        let (mut prose, mut changes) = (String::new(), Vec::new());
        for (tag, text) in html.split('<').filter_map(|piece| piece.split_once('>')) {
            match tag {
                "code" if text.starts_with("--set") => changes.push(text.replace("&quot;", "\"")),
                "code" => {}
                "td" => prose += &format!(" {text}"),
                _ => prose += text,
            }
        }
        let mut numbers = Vec::new();
        let mut outline_of = |word: &str| {
            let rest = word.trim_start_matches(|c: char| c.is_ascii_digit() || ".,".contains(c));
            let number = word[..word.len() - rest.len()].trim_end_matches(['.', ',']);
            if number.is_empty() {
                return word.to_owned();
            }
            numbers.push(Some(number.replace(',', "")));
            word.replacen(number, "#", 1)
        };
        let outline = prose.split_whitespace().map(&mut outline_of).collect::<Vec<_>>().join(" ");
        let text = Self { lesson, outline, numbers, changes: changes.into_iter() };
        (text, Run::of(name, &[]))
    }

    /// Runs the text's next `--set` command.
    pub fn next_change(&mut self) -> Run {
        let command = self.changes.next().expect("the text has no further change");
        let overrides: Vec<_> = (command.split("--set ").skip(1))
            .map(|change| change.trim().trim_matches('\'').to_owned())
            .collect();
        Run::of(self.lesson.name, &overrides)
    }

    /// The text has `phrase` once, and each `#` in it is that value, rounded to the digits shown.
    #[track_caller]
    pub fn says<const N: usize>(&mut self, phrase: &str, values: [f64; N]) {
        let places: Vec<_> = self.outline.match_indices(phrase).collect();
        assert_eq!(places.len(), 1, "`{phrase}` must stand once in: {}", self.outline);
        assert_eq!(phrase.matches('#').count(), N);
        let first = self.outline[..places[0].0].matches('#').count();
        for (number, value) in self.numbers[first..].iter_mut().zip(values) {
            let written = number.take().expect("a number is checked twice");
            let decimals = written.split_once('.').map_or(0, |(_, digits)| digits.len());
            let error = (written.parse::<f64>().unwrap() - value).abs();
            let allowed = 0.500_001 / 10f64.powi(decimals as i32);
            assert!(error <= allowed, "`{phrase}` has {written}, but the value is {value}");
        }
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let unchecked: Vec<_> =
                self.numbers.drain(..).flatten().chain(&mut self.changes).collect();
            assert!(unchecked.is_empty(), "nothing checks {unchecked:?}");
        }
    }
}

/// A simulation. Times are in milliseconds.
pub struct Run(Results);

impl Run {
    pub fn of(file_or_name: &str, overrides: &[String]) -> Self {
        Self(poolsim::simulate(&poolsim::load(file_or_name, overrides).unwrap()))
    }

    pub fn row(&self, strategy: &str) -> &Row {
        self.0.results.iter().find(|row| row.strategy == strategy).unwrap()
    }

    pub fn metric(&self, strategy: &str, name: &str) -> f64 {
        self.row(strategy).metrics[name].value.unwrap()
    }

    pub fn stage_metric(&self, strategy: &str, stage: &str, name: &str) -> f64 {
        let stage = self.row(strategy).stages.iter().find(|row| row.stage == stage).unwrap();
        stage.metrics[name].value.unwrap()
    }

    pub fn wait(&self, strategy: &str) -> f64 {
        1e3 * self.metric(strategy, "wait_mean_s")
    }

    pub fn mean(&self, strategy: &str) -> f64 {
        1e3 * self.metric(strategy, "latency_mean_s")
    }

    pub fn p99(&self, strategy: &str) -> f64 {
        1e3 * self.metric(strategy, "latency_p99_s")
    }

    pub fn throughput(&self, strategy: &str) -> f64 {
        self.metric(strategy, "throughput_per_s")
    }

    pub fn lost_percent(&self, strategy: &str) -> f64 {
        100.0 * self.metric(strategy, "lost_share")
    }

    /// The scenario's value at a path such as `strategy/0/size`. A percentage is a share.
    #[track_caller]
    pub fn key(&self, path: &str) -> f64 {
        let value = self.0.scenario.pointer(&format!("/{path}")).expect(path);
        value.as_f64().unwrap_or_else(|| {
            let text = value.as_str().unwrap();
            let (number, unit) = text.split_at(text.find(['m', 's', '%']).unwrap());
            let scale = match unit {
                "ms" => 1.0,
                "s" => 1e3,
                "%" => 0.01,
                _ => panic!("unknown unit in {text}"),
            };
            number.parse::<f64>().unwrap() * scale
        })
    }
}
