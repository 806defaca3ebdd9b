//! The points that a sweep has finished, saved as they come.
//!
//! The file's first line is the sweep's results without any rows, and each later line is a point.
//! It is only added to, so a kill can spoil no more than its last line.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use poolsim::{Calibration, InputError, Results};
use poolsim_model::sweep::Point;

use crate::cli::arguments::{Format, OutputArguments};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::files;
use crate::cli::output::{self, JOURNAL, RESULTS};

/// An open journal. Its file is locked against other sweeps.
pub struct Journal {
    folder: PathBuf,
    file: Mutex<File>,
    /// Measurements cannot be made again, so each is put on the disk before the next.
    is_measured: bool,
}

/// What an earlier run of the same command left.
pub enum Found {
    Nothing,
    Unfinished(Journal, Option<Box<Calibration>>, Vec<Point>),
    Finished(Box<Results>),
}

/// Looks for the sweep whose results begin as `empty`, and refuses a folder that holds another's.
pub fn find(arguments: &OutputArguments, empty: &Results) -> Outcome<Found> {
    let Some(folder) = &arguments.out else {
        if arguments.format != Format::Table {
            return Ok(Found::Nothing);
        }
        files::check_writable(Path::new("results"))?;
        let entries = fs::read_dir("results").into_iter().flatten().flatten();
        let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        folders.retain(|it| it.join(JOURNAL).exists() && output::refuse_results(it).is_ok());
        folders.sort();
        return Ok(folders
            .iter()
            .rev()
            .find_map(|it| resume(it, empty).ok())
            .unwrap_or(Found::Nothing));
    };
    files::check_writable(folder)?;
    if let Some(saved) = output::saved_in(folder).filter(|saved| is_same_sweep(saved, empty)) {
        // A kill may have come between saving the results and deleting the journal.
        if let Ok(Found::Unfinished(journal, ..)) = resume(folder, empty) {
            journal.end()?;
        }
        return Ok(Found::Finished(Box::new(saved)));
    }
    output::refuse_results(folder)?;
    discard_empty_journal(folder);
    match fs::metadata(folder.join(JOURNAL)) {
        Ok(found) if found.len() > 0 => resume(folder, empty),
        _ => Ok(Found::Nothing),
    }
}

/// Deletes the journal of a sweep that ended before its first point, so that the folder is free.
pub fn discard_empty_journal(folder: &Path) {
    const START: &[u8] = br#"{"format":"#;
    let path = folder.join(JOURNAL);
    let Ok(file) = File::open(&path) else { return };
    let (mut lines, mut first, mut second) = (BufReader::new(&file), Vec::new(), Vec::new());
    let is_read =
        [&mut first, &mut second].into_iter().all(|it| lines.read_until(b'\n', it).is_ok());
    // The first line may be cut off anywhere.
    let is_journal = first.starts_with(START) || START.starts_with(&first);
    let is_running = || matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    if is_read && is_journal && !second.ends_with(b"\n") && !is_running() {
        _ = fs::remove_file(&path);
    }
}

/// Explains why there are no `results` yet, if their sweep is unfinished.
pub fn refuse_unfinished(results: &Path) -> Result<(), InputError> {
    let path = results.with_file_name(JOURNAL);
    let Some(file) = File::open(&path).ok().filter(|_| !results.exists()) else { return Ok(()) };
    let shard = header(&mut BufReader::new(file)).and_then(|(empty, _)| empty.sweep?.shard);
    let what = shard.map_or("this sweep".to_owned(), |shard| format!("shard {shard}"));
    Err(InputError::new(format!("{what} is not finished"))
        .within(path.display().to_string())
        .remedy("wait for it, or repeat its command, which goes on from the finished points"))
}

impl Journal {
    /// Starts a journal in the folder for the results. `None` if no files are wanted.
    pub fn begin(arguments: &OutputArguments, empty: &Results) -> Outcome<Option<Self>> {
        let folder = match (&arguments.out, arguments.format) {
            (Some(folder), _) => fs::create_dir_all(folder).map(|()| folder.clone()),
            (None, Format::Table) => output::new_folder(empty.name()),
            (None, _) => return Ok(None),
        };
        let folder = folder.map_err(Failure::of("make the folder for the results"))?;
        let file = lock(&folder)?;
        // Another sweep may have come and gone while this one was calibrating.
        files::refuse_taken(&folder.join(JOURNAL), "--out")?;
        output::refuse_results(&folder)?;
        let journal = Self::of(folder, file, empty);
        journal.write(serde_json::to_vec(empty)).map(|()| Some(journal))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn add(&self, point: &Point) -> Outcome<()> {
        self.write(serde_json::to_vec(point))
    }

    /// Deletes the journal, if the results that replace it are on the disk.
    pub fn end(self) -> Outcome<()> {
        let Ok(results) = File::open(self.folder.join(RESULTS)) else { return Ok(()) };
        let path = self.folder.join(JOURNAL);
        (if self.is_measured { results.sync_all() } else { Ok(()) })
            .and_then(|()| fs::remove_file(&path))
            .map_err(Failure::of(format!("delete {}", path.display())))
    }

    fn of(folder: PathBuf, file: File, empty: &Results) -> Self {
        Self { folder, file: Mutex::new(file), is_measured: empty.host.is_some() }
    }

    fn write(&self, json: serde_json::Result<Vec<u8>>) -> Outcome<()> {
        let written = json.map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.write_all(&line)?;
            if self.is_measured { file.sync_data() } else { Ok(()) }
        });
        written.map_err(Failure::of(format!("write {}", self.folder.join(JOURNAL).display())))
    }
}

fn is_same_sweep(saved: &Results, empty: &Results) -> bool {
    let identity = |of: &Results| of.sweep.as_ref().map(|sweep| (sweep.id.clone(), sweep.shard));
    identity(saved) == identity(empty)
}

fn lock(folder: &Path) -> Outcome<File> {
    let path = folder.join(JOURNAL);
    let file = File::options().read(true).append(true).create(true).open(&path);
    let file = file.map_err(Failure::of(format!("write {}", path.display())))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            let cause = format!("another sweep is running in {}", folder.display());
            Err(InputError::new(cause)
                .remedy("give each sweep and each shard its own --out")
                .into())
        }
        // Some shared file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

fn resume(folder: &Path, empty: &Results) -> Outcome<Found> {
    let path = folder.join(JOURNAL);
    let refuse = |what: &str| {
        let cause = format!("{} holds {what}, and poolsim overwrites nothing", path.display());
        Failure::from(InputError::new(cause).remedy("choose another --out, or delete it first"))
    };
    // The lock comes second, so that looking at another's journal never keeps its owner out.
    let first_line = File::open(&path).ok().and_then(|file| header(&mut BufReader::new(file)));
    let (saved, mut whole_bytes) = first_line.ok_or_else(|| refuse("no sweep that can go on"))?;
    if !is_same_sweep(&saved, empty) {
        return Err(refuse(
            "points of another sweep: the scenario, its files or the options differ",
        ));
    }
    if saved.host != empty.host {
        return Err(refuse("points that were measured on another host"));
    }
    let file = lock(folder)?;
    let (mut points, mut seen, mut line) = (Vec::new(), HashSet::new(), Vec::new());
    let is_ours = |number: usize| {
        let sweep = empty.sweep.as_ref();
        sweep.is_some_and(|it| number < it.vary.size() && it.shard.is_none_or(|it| it.has(number)))
    };
    let cannot_read = || Failure::of(format!("read {}", path.display()));
    let mut lines = BufReader::new(&file);
    lines.skip_until(b'\n').map_err(cannot_read())?;
    while lines.read_until(b'\n', &mut line).map_err(cannot_read())? > 0 && line.ends_with(b"\n") {
        // A point whose line is spoilt is done again.
        let point = serde_json::from_slice::<Point>(&line).ok();
        points.extend(point.filter(|point| is_ours(point.number) && seen.insert(point.number)));
        whole_bytes += line.len();
        line.clear();
    }
    file.set_len(whole_bytes as u64).map_err(Failure::of(format!("write {}", path.display())))?;
    let journal = Journal::of(folder.to_owned(), file, empty);
    Ok(Found::Unfinished(journal, saved.calibration.map(Box::new), points))
}

/// The first line, and its length in bytes.
fn header(lines: &mut impl BufRead) -> Option<(Results, usize)> {
    let mut line = String::new();
    lines.read_line(&mut line).ok().filter(|_| line.ends_with('\n'))?;
    Some((Results::from_json("", &line).ok()?, line.len()))
}
