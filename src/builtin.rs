//! The scenarios that are built into the program.

use poolsim_model::scenario::{Files, Source};

use crate::lessons::{self, Lesson};

/// A scenario from the `scenarios` folder.
#[derive(Debug, Clone, Copy)]
pub struct Builtin {
    /// What stands for it on the command line.
    pub name: &'static str,
    /// Its TOML.
    pub text: &'static str,
    /// The files that it reads, by name.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! builtin {
    ($name:literal $(, $file:literal)*) => {
        Builtin {
            name: $name,
            text: include_str!(concat!("../scenarios/", $name, ".toml")),
            files: &[$(($file, include_str!(concat!("../scenarios/", $file)))),*],
        }
    };
}

/// All but the lessons, in the order in which they are best read.
pub const ALL: [Builtin; 10] = [
    builtin!("flash-crowd"),
    builtin!("memory-budget"),
    builtin!("build-graph", "build-graph.csv"),
    builtin!("retry-storm"),
    builtin!("real-servers"),
    builtin!("three-stage"),
    builtin!("boss-workers"),
    builtin!("dispatcher"),
    builtin!("own-queues"),
    builtin!("starter"),
];

fn with_lessons() -> impl Iterator<Item = Builtin> {
    ALL.into_iter().chain(lessons::ALL.iter().map(Lesson::scenario))
}

/// The one with this name, which may be a lesson's.
pub fn find(name: &str) -> Option<Builtin> {
    with_lessons().find(|builtin| builtin.name == name)
}

/// Their names, and the lessons'.
pub fn names() -> Vec<&'static str> {
    with_lessons().map(|builtin| builtin.name).collect()
}

impl Builtin {
    /// Its text and files, ready to load.
    pub fn source(&self) -> Source {
        Source::new(self.name, self.text, Files::Embedded(self.files))
    }
}
