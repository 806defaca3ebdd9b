//! `poolsim gif`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use poolsim::Results;
use poolsim::reports::{self, GifOptions};
use poolsim_model::units::format_bytes;

use super::arguments::duration;
use super::failure::Outcome;
use super::{files, saved, say};

#[derive(Args)]
pub struct GifArguments {
    /// A results.json, or the folder that holds one
    results: PathBuf,
    /// The file to create [default: replay.gif, beside the results]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Show only these strategies
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Begin at this time in the run, such as 1.5s [default: where the recording does]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    from: Option<Duration>,
    /// End at this time in the run [default: where the recording does]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    to: Option<Duration>,
    /// How long it plays
    #[arg(long, value_name = "N", default_value_t = GifOptions::default().seconds)]
    #[arg(value_parser = value_parser!(u32).range(1..=120))]
    seconds: u32,
    /// Its width in pixels
    #[arg(long, value_name = "N", default_value_t = GifOptions::default().width)]
    #[arg(value_parser = value_parser!(u16).range(200..=3840))]
    width: u16,
    /// Light on dark
    #[arg(long)]
    dark: bool,
}

pub fn gif(arguments: GifArguments) -> Outcome<()> {
    let GifArguments { results: path, out, only, from, to, seconds, width, dark } = arguments;
    let file = saved::results_file(&path)?;
    let results = Results::from_json(&file.display().to_string(), &files::read(&file)?)?;
    let out = out.unwrap_or_else(|| file.with_file_name("replay.gif"));
    let _lock = files::reserve(&out, "--out")?;
    // A name may itself have commas.
    let whole = only.join(",");
    let only = match results.results.iter().any(|row| row.strategy == whole) {
        true => vec![whole],
        false => only.iter().map(|name| name.trim().to_owned()).collect(),
    };
    let [from, to] = [from, to].map(|time| time.map(|time| time.as_nanos() as u64));
    let bytes =
        reports::gif(&results, &GifOptions { only, from, to, seconds, width, is_dark: dark })?;
    files::write_all([(out.clone(), &bytes[..])])?;
    say(format!("Wrote {} ({})", out.display(), format_bytes(bytes.len() as f64)));
    Ok(())
}
