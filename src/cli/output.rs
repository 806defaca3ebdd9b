//! Where results go: standard output, a folder, and the file of requests.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use poolsim::reports::{self, RequestCsv};
use poolsim::{InputError, Origin, RequestRecord, Results};
use poolsim_bench_harness::PathLock;

use super::arguments::{Common, Format, OutputArguments};
use super::failure::{Failure, Outcome};
use super::files::{self, Existing};
use super::{interrupt, print, say, sweep};

pub const RESULTS: &str = "results.json";
const PAGE: &str = "report.html";
/// The points that a sweep has finished, until it has all of them.
pub const JOURNAL: &str = "unfinished-sweep.jsonl";

/// A place for results that has been checked before the work begins.
pub struct Output<'a> {
    arguments: &'a OutputArguments,
    existing: Existing,
    _lock: Option<PathLock>,
}

impl<'a> Output<'a> {
    /// Refuses a folder that holds other results, or that another command will write to. Results
    /// may be `redrawn` in their own folder.
    pub fn reserve(arguments: &'a OutputArguments, redrawn: Option<&Results>) -> Outcome<Self> {
        let mut output = Self { arguments, existing: Existing::Refuse, _lock: lock(arguments)? };
        if let Some(folder) = &arguments.out {
            if redrawn.is_some() && redrawn == saved_in(folder).as_ref() {
                // The page is written last. Without it, charts here may be the user's own.
                let was_drawn = folder.join(PAGE).exists();
                output.existing = if was_drawn { Existing::Replace } else { Existing::Keep };
            } else {
                refuse_results(folder)?;
                sweep::discard_empty_journal(folder);
                files::refuse_taken(&folder.join(JOURNAL), "--out")?;
            }
        }
        if output.writes_files() {
            // A long measurement should not end in finding that it cannot be saved.
            files::check_writable(arguments.out.as_deref().unwrap_or(Path::new("results")))?;
        }
        Ok(output)
    }

    /// A place that the caller has locked and checked.
    pub fn unchecked(arguments: &'a OutputArguments, existing: Existing) -> Self {
        Self { arguments, existing, _lock: None }
    }

    pub fn writes_files(&self) -> bool {
        self.arguments.out.is_some() || self.arguments.format == Format::Table
    }

    /// Prints and saves. Each is tried even if the other fails.
    pub fn deliver(&self, results: &Results) -> Outcome<()> {
        let format = &self.arguments.format;
        let printed = print(&match format {
            Format::Table => reports::table(results),
            Format::Json => reports::json(results),
            Format::Csv => reports::summary_csv(results),
        });
        if *format != Format::Table && results.sweep.is_some() {
            poolsim_reports::sweep_remarks(results).into_iter().for_each(say);
        } else if *format != Format::Table {
            let of_rows = results.results.iter().flat_map(|row| {
                row.warnings.iter().map(|warning| {
                    format!(
                        "warning: {} ({}, {}): {warning}",
                        row.strategy,
                        row.worker_kind.name(),
                        row.backend.name()
                    )
                })
            });
            let lines = of_rows.chain(results.notes.iter().map(|note| format!("note: {note}")));
            lines.for_each(|line| say(line.replace(char::is_control, " ")));
        }
        if *format != Format::Table {
            poolsim_reports::verdicts(results).into_iter().for_each(say);
        }
        // With the terminal gone, files are all that can be left.
        let has_no_reader = printed.is_err() && interrupt::has_hung_up();
        if self.writes_files() || has_no_reader {
            self.save(results)?;
        }
        if has_no_reader { Ok(()) } else { printed }
    }

    fn save(&self, results: &Results) -> Outcome<()> {
        let contents = reports::files(results).map_err(Failure::of("draw the charts"))?;
        let write = |folder: &Path, is_new: bool| {
            let named = contents.iter().map(|(name, bytes)| (folder.join(name), &bytes[..]));
            files::write_over(named, self.existing)
                .inspect_err(|_| _ = is_new.then(|| fs::remove_dir(folder)))?;
            let page = folder.join(PAGE);
            say(format!("\nWrote the results, the charts and {}", page.display()));
            Ok(())
        };
        let write_to_new_folder = || {
            let folder = new_folder(results.name());
            write(&folder.map_err(Failure::of("make a folder under results"))?, true)
        };
        let Some(folder) = &self.arguments.out else { return write_to_new_folder() };
        // If a file has come in the way meanwhile, neither it nor the results may be lost.
        write(folder, !folder.exists()).inspect_err(|failure| {
            if matches!(failure, Failure::BadInput(_)) {
                _ = write_to_new_folder().inspect_err(|failure| say(failure));
            }
        })
    }
}

/// Keeps other commands out of `--out` while the lock lives.
pub fn lock(arguments: &OutputArguments) -> Result<Option<PathLock>, InputError> {
    arguments.out.as_ref().map_or(Ok(None), |folder| files::lock(folder, "--out"))
}

/// The results that `folder` holds.
pub fn saved_in(folder: &Path) -> Option<Results> {
    Results::from_json("", &files::read(&folder.join(RESULTS)).ok()?).ok()
}

/// Refuses a folder that holds anything under a name that results may need.
pub fn refuse_results(folder: &Path) -> Result<(), InputError> {
    let listed = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths = [folder.join(RESULTS)].into_iter().chain(listed.filter(|it| is_result(it)));
    paths.try_for_each(|path| files::refuse_taken(&path, "--out"))
}

fn is_result(path: &Path) -> bool {
    path.file_name().is_some_and(|name| poolsim_reports::is_file_name(&name.to_string_lossy()))
}

/// Makes `results/NAME-001`, or the first later number that is free.
pub fn new_folder(name: &str) -> io::Result<PathBuf> {
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let words = Vec::from_iter(words.map(str::to_lowercase)).join("-");
    let slug: String = words.chars().take(40).collect();
    let slug = if slug.is_empty() { "run" } else { slug.trim_end_matches('-') };
    fs::create_dir_all("results")?;
    let mut number = 0;
    loop {
        number += 1;
        let folder = Path::new("results").join(format!("{slug}-{number:03}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
    }
}

/// Whether `file` is the folder `out` or one above it, or has the name of a result in it.
fn clashes(file: &Path, out: &Path) -> bool {
    let [file, out] = [file, out].map(files::resolved);
    let is_needed = is_result(&file) || file.ends_with(JOURNAL);
    out.starts_with(&file) || (is_needed && file.parent() == Some(&out))
}

/// `--per-request`. Rows gather in a file with no name, which cannot be left behind.
pub struct RequestFile {
    rows: RequestCsv<File>,
    path: PathBuf,
    _lock: Option<PathLock>,
}

impl RequestFile {
    pub fn reserve(common: &Common) -> Outcome<Option<Self>> {
        let Some(path) = &common.per_request else { return Ok(None) };
        if common.output.out.as_ref().is_some_and(|out| clashes(path, out)) {
            let cause = format!("the results need the name {}", path.display());
            return Err(InputError::new(cause)
                .within("--per-request")
                .remedy("choose another, such as requests.csv")
                .into());
        }
        let _lock = files::reserve(path, "--per-request")?;
        let nameless = match files::is_stream(path) {
            true => tempfile::tempfile(),
            false => files::folder_of(path).and_then(tempfile::tempfile_in),
        };
        let nameless = nameless.map_err(Failure::of(format!("write {}", path.display())))?;
        Ok(Some(Self { rows: RequestCsv::new(nameless), path: path.to_owned(), _lock }))
    }

    pub fn sink(&mut self) -> impl FnMut(&Origin<'_>, RequestRecord) + Send {
        |origin, record| self.rows.write(origin, &record)
    }

    pub fn save(self) -> Outcome<()> {
        let whole = self.rows.finish().and_then(|mut file| file.rewind().map(|()| file));
        let whole = whole.map_err(Failure::of(format!("write {}", self.path.display())))?;
        files::write_all([(self.path, whole)])
    }
}
