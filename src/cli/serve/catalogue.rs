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
    let others = builtin::ALL.into_iter().filter(|it| lessons::find(it.name).is_none());
    lessons.chain(others.map(Entry::of)).collect()
}

/// The scenario of the entry with this name.
pub fn find(name: &str) -> Option<Builtin> {
    lessons::find(name).map(|lesson| lesson.scenario()).or_else(|| builtin::find(name))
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
