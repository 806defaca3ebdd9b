//! Reading a file whole, and writing files so that none is ever half there or overwritten.

use std::fs::{self, File};
use std::io::{self, Read};
use std::iter;
use std::path::{self, Component, Path, PathBuf};

use poolsim::InputError;
use poolsim_bench_harness::PathLock;
use poolsim_model::input::read_text_file;
use poolsim_model::limits;
use tempfile::NamedTempFile;

use super::failure::{Failure, Outcome};

/// The text of a file that poolsim wrote.
pub fn read(path: &Path) -> Result<String, InputError> {
    read_text_file(path, limits::RESULTS_BYTES, "give a file that poolsim wrote")
}

/// What to do about a file that is in the way and not empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Refuse,
    Keep,
    Replace,
}

/// Refuses a path at which writing would destroy something. `flag` is what chose the path.
pub fn refuse_taken(path: &Path, flag: &str) -> Result<(), InputError> {
    if is_taken(path) { Err(taken(path, flag)) } else { Ok(()) }
}

fn is_taken(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_dir() || (found.is_file() && found.len() > 0))
}

fn taken(path: &Path, flag: &str) -> InputError {
    InputError::new(format!("{} exists, and poolsim overwrites nothing", path.display()))
        .remedy(format!("choose another {flag}, or delete it first"))
}

/// Keeps other poolsim commands from writing to `path` while the lock lives. Streams may be shared.
pub fn lock(path: &Path, flag: &str) -> Result<Option<PathLock>, InputError> {
    if is_stream(path) {
        return Ok(None);
    }
    PathLock::try_new(&resolved(path)).map(Some).ok_or_else(|| {
        InputError::new(format!("another poolsim command is writing to {}", path.display()))
            .remedy(format!("give each command its own {flag}"))
    })
}

/// [`lock`], for a file that must not exist yet.
pub fn reserve(path: &Path, flag: &str) -> Result<Option<PathLock>, InputError> {
    let lock = lock(path, flag)?;
    refuse_taken(path, flag).map(|()| lock)
}

/// The canonical form that `path` has, or will have once it is made.
pub fn resolved(path: &Path) -> PathBuf {
    /// As in Linux, which then reports a loop.
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut resolved = PathBuf::new();
    for part in path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(part),
        }
        // A link may point at something that is still to be made.
        let target = iter::successors(Some(resolved), follow).take(MOST_LINKS).last();
        resolved = target.map(|it| it.canonicalize().unwrap_or(it)).unwrap_or_default();
    }
    resolved
}

/// Fails unless files can be made at `path`, or in the nearest folder above it that exists.
pub fn check_writable(path: &Path) -> Outcome<()> {
    let nearest = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest)
        .map(drop)
        .map_err(Failure::of(format!("write to {}", path.display())))
}

/// The folder that `path` is in, made if need be.
pub fn folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map(|()| folder)
}

/// Whether `path` is a pipe or a device, such as `/dev/stdout`, which is written to and not replaced.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// [`write_over`], refusing any file that is in the way.
pub fn write_all<R: Read>(files: impl IntoIterator<Item = (PathBuf, R)>) -> Outcome<()> {
    write_over(files, Existing::Refuse)
}

/// Writes each file under a temporary name, and gives them their own only once all are whole.
pub fn write_over<R: Read>(
    files: impl IntoIterator<Item = (PathBuf, R)>,
    existing: Existing,
) -> Outcome<()> {
    let mut drafts = Vec::new();
    for (path, mut contents) in files {
        if is_stream(&path) {
            File::create(&path)
                .and_then(|mut stream| io::copy(&mut contents, &mut stream))
                .map_err(cannot_write(&path))?;
        } else if existing == Existing::Replace || !is_taken(&path) {
            // A link is followed, not replaced.
            let target = resolved(&path);
            let draft = draft(&target, &mut contents).map_err(cannot_write(&path))?;
            drafts.push((draft, target, path));
        } else if existing == Existing::Refuse {
            return Err(taken(&path, "name").into());
        }
    }
    drafts.into_iter().try_for_each(|(draft, target, path)| {
        // Of two commands that come this far together, only the first gets the name.
        let Err(refusal) = draft.persist_noclobber(&target) else { return Ok(()) };
        if existing != Existing::Replace {
            refuse_taken(&path, "name")?;
        }
        refusal.file.persist(&target).map(drop).map_err(|it| cannot_write(&path)(it.error))
    })
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    Failure::of(format!("write {}", path.display()))
}

fn draft(path: &Path, contents: &mut impl Read) -> io::Result<NamedTempFile> {
    // `tempfile_in` would make a file that only its owner can read.
    let mut draft =
        tempfile::Builder::new().make_in(folder_of(path)?, |name| File::create_new(name))?;
    io::copy(contents, draft.as_file_mut())?;
    Ok(draft)
}
