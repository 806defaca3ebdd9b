//! The course of lessons.
//!
//! Each is one Markdown file in `scenarios/lessons`: a `#` title, then the sections `Guess`, `Run`,
//! `Why` and `Try`. `Run` holds the scenario in a `toml` block.

use pulldown_cmark::{Options, Parser, html};

use crate::builtin::Builtin;

/// A tiny system with one change, and what it teaches.
#[derive(Debug, Clone, Copy)]
pub struct Lesson {
    /// What stands for its scenario on the command line.
    pub name: &'static str,
    markdown: &'static str,
    files: &'static [(&'static str, &'static str)],
}

macro_rules! lesson {
    ($name:literal $(, $file:literal = $path:literal)*) => {
        Lesson {
            name: $name,
            markdown: include_str!(concat!("../scenarios/lessons/", $name, ".md")),
            files: &[$(($file, include_str!($path))),*],
        }
    };
}

/// All of them, in the order of the course.
pub const ALL: [Lesson; 10] = [
    lesson!("knee"),
    lesson!("bursts"),
    lesson!("spawn-cost"),
    lesson!("flapping"),
    lesson!("more-is-slower"),
    lesson!("open-or-closed"),
    lesson!("retries"),
    lesson!("batching"),
    lesson!("own-or-shared"),
    lesson!("truth", "trace.csv" = "../recordings/spikes/trace.csv"),
];

/// The one with this name.
pub fn find(name: &str) -> Option<Lesson> {
    ALL.into_iter().find(|lesson| lesson.name == name)
}

impl Lesson {
    /// Its title, as plain text.
    pub fn title(&self) -> &'static str {
        between(self.markdown, "# ", "\n").trim_end()
    }

    /// Its scenario's TOML.
    pub fn toml(&self) -> &'static str {
        between(self.markdown, "```toml", "```").trim_start()
    }

    /// Its scenario, with the files that it reads.
    pub fn scenario(&self) -> Builtin {
        Builtin { name: self.name, text: self.toml(), files: self.files }
    }

    /// The question to guess at before the run, as HTML.
    pub fn question_html(&self) -> String {
        self.section_html("Guess")
    }

    /// The answer and its reason, as HTML.
    pub fn reason_html(&self) -> String {
        self.section_html("Why")
    }

    /// What to try next, as HTML. Each change is a `<code>` of one or more `--set KEY=VALUE`, with
    /// single quotes where a shell needs them.
    pub fn try_html(&self) -> String {
        self.section_html("Try")
    }

    fn section_html(&self, heading: &str) -> String {
        let section = between(self.markdown, &format!("\n## {heading}"), "\n## ");
        let mut out = String::new();
        html::push_html(&mut out, Parser::new_ext(section, Options::ENABLE_TABLES));
        out
    }
}

/// What follows the first `start`, up to the next `end` if there is one.
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).map_or("", |(_, rest)| rest);
    rest.split_once(end).map_or(rest, |(inside, _)| inside)
}
