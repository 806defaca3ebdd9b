//! The lessons and scenarios that the page offers.

use poolsim::builtin::{self, Builtin};
use poolsim::lessons;
use serde::Serialize;

#[derive(Serialize)]
pub struct Entry {
    name: &'static str,
    title: String,
    description: String,
    text: &'static str,
    files: &'static [(&'static str, &'static str)],
    lesson: Option<Lesson>,
}

/// Each part is HTML.
#[derive(Serialize)]
struct Lesson {
    question: String,
    reason: String,
    next: String,
}

/// The lessons in order, then the other scenarios.
pub fn entries() -> Vec<Entry> {
    let lessons = lessons::ALL.iter().map(|lesson| Entry {
        title: lesson.title().to_owned(),
        lesson: Some(Lesson {
            question: lesson.question_html(),
            reason: lesson.reason_html(),
            next: lesson.try_html(),
        }),
        ..Entry::of(lesson.scenario())
    });
    lessons.chain(builtin::ALL.map(Entry::of)).collect()
}

impl Entry {
    fn of(Builtin { name, text, files }: Builtin) -> Self {
        let keys: toml::Table = text.parse().unwrap_or_default();
        let words = |key| keys.get(key).and_then(toml::Value::as_str).map(str::to_owned);
        let title = words("name").unwrap_or_else(|| name.to_owned());
        let description = words("description").unwrap_or_default();
        Self { name, title, description, text, files, lesson: None }
    }
}
