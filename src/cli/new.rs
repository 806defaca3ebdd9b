//! `poolsim new`.

use poolsim::{InputError, builtin};
use poolsim_model::scenario::choices;

use super::arguments::NewArguments;
use super::failure::Outcome;
use super::{files, print, say};

/// Copies the built-in scenario `like`, with the files that it reads, to `file`.
pub fn new(arguments: &NewArguments) -> Outcome<()> {
    let (file, like) = (arguments.file.as_deref(), &arguments.like);
    let builtin = builtin::find(like).ok_or_else(|| {
        InputError::new(format!("`{like}` is not a built-in scenario"))
            .within("--like")
            .remedy(choices(like, &builtin::names()))
    })?;
    let Some(file) = file else { return print(builtin.text) };
    let beside =
        builtin.files.iter().map(|(name, text)| (file.with_file_name(name), text.as_bytes()));
    let all: Vec<_> = beside.chain([(file.to_owned(), builtin.text.as_bytes())]).collect();
    all.iter().try_for_each(|(path, _)| files::refuse_taken(path, "file or folder"))?;
    files::write_all(all)?;
    say(format!("Wrote {0}. Edit it, then: poolsim run {0}", file.display()));
    Ok(())
}
