//! Where results go: standard output, a folder, and the file of requests.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};

use poolsim::Results;
use poolsim::reports::{self, RequestCsv};

use super::arguments::{Format, OutputArguments};
use super::failure::{Failure, Outcome};
use super::{files, print, say};

pub const RESULTS: &str = "results.json";

/// A place for results that has been checked before the work begins.
pub struct Output<'a> {
    arguments: &'a OutputArguments,
}

impl<'a> Output<'a> {
    /// Refuses a folder that holds other results. Results may be `redrawn` in their own folder.
    pub fn reserve(arguments: &'a OutputArguments, redrawn: Option<&Results>) -> Outcome<Self> {
        let folder = match (&arguments.out, arguments.format) {
            (Some(folder), _) => folder.as_path(),
            (None, Format::Table) => Path::new("results"),
            (None, _) => return Ok(Self { arguments }),
        };
        let saved = || Results::from_json("", &files::read(&folder.join(RESULTS)).ok()?).ok();
        if arguments.out.is_some() && (redrawn.is_none() || redrawn != saved().as_ref()) {
            for file in [RESULTS, "summary.csv", "report.html"] {
                files::refuse_taken(&folder.join(file), "--out")?;
            }
        }
        // A long measurement should not end in finding that it cannot be saved.
        let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest)
            .map_err(Failure::of(format!("write to {}", folder.display())))?;
        Ok(Self { arguments })
    }

    /// Prints and saves. Each is tried even if the other fails.
    pub fn deliver(&self, results: &Results) -> Outcome<()> {
        let OutputArguments { out, format } = self.arguments;
        let printed = print(&match format {
            Format::Table => reports::table(results),
            Format::Json => reports::json(results),
            Format::Csv => reports::summary_csv(results),
        });
        if *format != Format::Table {
            let of_rows = results.results.iter().flat_map(|row| {
                row.warnings.iter().map(|warning| format!("warning: {}: {warning}", row.strategy))
            });
            let lines = of_rows.chain(results.notes.iter().map(|note| format!("note: {note}")));
            lines.for_each(|line| say(line.replace(char::is_control, " ")));
        }
        if out.is_some() || *format == Format::Table {
            let contents = reports::files(results).map_err(Failure::of("draw the charts"))?;
            let folder = match out {
                Some(folder) => folder.clone(),
                None => new_folder(results.name())
                    .map_err(Failure::of("make a folder under results"))?,
            };
            files::write_all(contents.iter().map(|(name, bytes)| (folder.join(name), &bytes[..])))?;
            say(format!(
                "\nWrote the results, the charts and {}",
                folder.join("report.html").display()
            ));
        }
        printed
    }
}

/// Makes `results/NAME-001`, or the first later number that is free.
fn new_folder(name: &str) -> io::Result<PathBuf> {
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String =
        words.map(|word| word.to_lowercase() + "-").collect::<String>().chars().take(40).collect();
    fs::create_dir_all("results")?;
    let mut number = 0;
    loop {
        number += 1;
        let folder = Path::new("results").join(format!("{slug}{number:03}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
    }
}

/// `--per-request`. Rows gather in a file with no name, which cannot be left behind.
pub struct RequestFile {
    pub rows: RequestCsv<BufWriter<File>>,
    path: PathBuf,
}

impl RequestFile {
    pub fn reserve(path: &Path) -> Outcome<Self> {
        files::refuse_taken(path, "--per-request")?;
        let nameless = match files::is_stream(path) {
            true => tempfile::tempfile(),
            false => files::folder_of(path).and_then(tempfile::tempfile_in),
        };
        let nameless = nameless.map_err(Failure::of(format!("write {}", path.display())))?;
        Ok(Self {
            rows: RequestCsv::new(BufWriter::with_capacity(1 << 16, nameless)),
            path: path.to_owned(),
        })
    }

    pub fn save(self) -> Outcome<()> {
        let whole = self.rows.finish().and_then(|buffered| {
            let mut file = buffered.into_inner()?;
            file.rewind().map(|()| file)
        });
        let whole = whole.map_err(Failure::of(format!("write {}", self.path.display())))?;
        files::write_all([(self.path, whole)])
    }
}
