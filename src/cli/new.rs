//! `poolsim new`.

mod comparison;
mod config;
mod from_log;
mod need;

use std::path::Path;

use poolsim::{InputError, Scenario, Source, builtin};
use poolsim_model::scenario::{Files, choices};

use super::arguments::NewArguments;
use super::failure::Outcome;
use super::serve::Document;
use super::{files, print, say};

/// Writes a scenario that replays a log, or a built-in one with the files that it reads.
pub fn new(arguments: &NewArguments) -> Outcome<()> {
    let (file, like) = (arguments.file.as_deref(), &arguments.like);
    if let (Some(log), Some(server)) = (&arguments.from, &arguments.server) {
        // A large log should not be read in vain.
        file.map(refuse_taken).transpose()?;
        let folder = file.and_then(Path::parent).unwrap_or("".as_ref());
        let draft = Draft { files: Files::Folder(folder.to_owned()), sets: &arguments.set };
        return write(
            file,
            &draft.finish(from_log::scenario(log, server, arguments, &draft)?)?,
            &[],
        );
    }
    let builtin = builtin::find(like).ok_or_else(|| {
        InputError::new(format!("`{like}` is not a built-in scenario"))
            .within("--like")
            .remedy(choices(like, &builtin::names()))
    })?;
    // The comments show commands to copy, where the file's name needs no quotes.
    let is_plain = |name: &&str| name.chars().all(|it| it.is_alphanumeric() || "./-_".contains(it));
    let name = file.and_then(Path::to_str).filter(is_plain).unwrap_or("FILE");
    let draft = Draft { files: Files::Embedded(builtin.files), sets: &arguments.set };
    write(file, &draft.finish(builtin.text.replace(" FILE", &format!(" {name}")))?, builtin.files)
}

/// A scenario's text before it is written, and the `--set` arguments that go into it.
struct Draft<'a> {
    files: Files,
    sets: &'a [String],
}

impl Draft<'_> {
    /// What errors call the text, which the user has not seen.
    const NAME: &'static str = "the new scenario";

    /// `text` with the keys set that `applies` picks, and what it then describes.
    fn load(
        &self,
        text: &str,
        applies: impl Fn(&str) -> bool,
    ) -> Result<(String, Scenario), InputError> {
        let mut document = Document::parse(text)?;
        let sets = Vec::from_iter(self.sets.iter().filter(|set| applies(set)).cloned());
        document.apply(&sets)?;
        let text = document.text();
        let scenario = Source::new(Self::NAME, &text, self.files.clone()).load(&[]);
        let scenario = scenario.map_err(|error| match error.line_in(Self::NAME) {
            Some((_, line, _)) if line.starts_with("config =") => error.within("--config"),
            _ => error,
        })?;
        Ok((text, scenario))
    }

    /// `text` with all keys set, if it then is valid.
    fn finish(&self, text: String) -> Result<String, InputError> {
        if self.sets.is_empty() { Ok(text) } else { Ok(self.load(&text, |_| true)?.0) }
    }
}

fn write(file: Option<&Path>, scenario: &str, beside: &[(&str, &str)]) -> Outcome<()> {
    let Some(file) = file else { return print(scenario) };
    let beside = beside.iter().map(|(name, text)| (file.with_file_name(name), text.as_bytes()));
    let all: Vec<_> = beside.chain([(file.to_owned(), scenario.as_bytes())]).collect();
    all.iter().try_for_each(|(path, _)| refuse_taken(path))?;
    files::write_all(all)?;
    say(format!("Wrote {0}. Edit it, then: poolsim run {0}", file.display()));
    Ok(())
}

fn refuse_taken(path: &Path) -> Result<(), InputError> {
    files::refuse_taken(path, "file or folder")
}
