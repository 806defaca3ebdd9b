//! `list`, `new`, `check` and `report`, and errors in any command's input.

mod targets;

use poolsim::builtin;

use crate::support::Folder;

#[test]
fn every_scenario_in_the_folder_is_built_in_and_listed() {
    let listing = Folder::with("").run("list").exits(0).out;
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    for name in files
        .flatten()
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()))
    {
        assert!(listing.lines().any(|line| line.starts_with(&name) && line.len() <= 100), "{name}");
    }
}

#[test]
fn a_copy_of_a_built_in_gives_the_same_results() {
    for name in builtin::names() {
        let folder = Folder::with("");
        folder.run(&format!("new mine/copy.toml --like {name}")).exits(0);
        let [copy, original] = ["mine/copy.toml", name]
            .map(|scenario| folder.run(&format!("run {scenario} --format json")).exits(0).out);
        assert_eq!(copy, original);
    }
}

#[test]
fn new_overwrites_nothing() {
    let folder = Folder::with("mine");
    folder.run("new s.toml").exits(2).says("s.toml exists");
    assert_eq!(folder.read("s.toml"), "mine");
    assert!(folder.run("new").exits(0).out.contains("[[strategy]]"));
}

#[test]
fn check_says_what_it_understood_and_writes_nothing() {
    let folder = Folder::with(
        "duration = '10s'\narrivals = { kind = 'poisson', rate = '6000/min' }\nwork.io = '50ms'\nstrategy = [{ kind = 'fixed', size = 4 }]",
    );
    let said = folder.run("check s.toml").exits(0).out;
    for part in
        ["about 1,000 over 10.0 s, 100 a second", "50.0 ms of waiting", "fixed will be overloaded"]
    {
        assert!(said.contains(part), "{said}");
    }
    assert_eq!(folder.list(""), ["free.json", "s.toml"]);
}

#[test]
fn bad_input_exits_2_with_the_place_and_a_remedy() {
    let folder = Folder::with("requests = 5\n[arrivals]\nkind = 'poisson'\nrat = 5\n");
    folder.write("future.json", r#"{ "format": 99 }"#);
    for (arguments, parts) in [
        ("run s.toml", &["s.toml:4:1", "did you mean `rate`"][..]),
        ("check s.toml", &["rat = 5"]),
        ("bench s.toml", &["rat = 5"]),
        ("run flash-croud", &["did you mean `flash-crowd`"]),
        ("run gone.toml", &["cannot read gone.toml"]),
        ("run flash-crowd --only budgit", &["--only", "did you mean `budget`"]),
        (
            "run flash-crowd --set strategy.fixed-10.size=0",
            &["--set strategy.fixed-10.size=0", "from 1 to"],
        ),
        ("run flash-crowd --jobs 0", &["--jobs"]),
        ("run flash-crowd --calibration s.toml", &["poolsim calibrate"]),
        ("report free.json", &["free.json", "results.json"]),
        ("report future.json", &["upgrade poolsim"]),
    ] {
        let ran = parts.iter().fold(folder.run(arguments).exits(2), |ran, part| ran.says(part));
        assert_eq!(ran.out, "");
    }
    assert!(!folder.path("results").exists());
}

#[test]
fn report_draws_the_same_again_and_compares_runs() {
    let folder = Folder::with("");
    let table = folder.run("run flash-crowd --out a").exits(0).out;
    assert_eq!(folder.run("report a/results.json --out again").exits(0).out, table);
    for file in folder.list("a") {
        let read = |run: &str| std::fs::read(folder.path(run).join(&file)).unwrap();
        assert!(read("a") == read("again"), "{file}");
    }
    folder.run("report a --out a").exits(0);
    folder.run("run flash-crowd --only budget --set seed=2 --out b").exits(0);
    folder.run("report a b --out a").exits(2);
    let both = folder.run("report a b --format json").results().results;
    assert_eq!(
        both[3..].iter().map(|row| &row.strategy).collect::<Vec<_>>(),
        ["budget (a)", "budget (b)"]
    );
}

#[test]
fn new_names_the_file_in_its_comments_and_report_names_the_runs_of_a_folder() {
    let folder = Folder::with("");
    folder.run("new mine.toml").exits(0);
    assert!(folder.read("mine.toml").contains("poolsim run mine.toml\n"));
    folder.run("run mine.toml --only fixed --set replications=1").exits(0);
    folder.run("report results").exits(2).says("results/my-service-001");
}

#[test]
fn check_names_the_overload_of_a_rate_profile() {
    let folder = Folder::with(
        "work.io = '50ms'\nstrategy = [{ kind = 'fixed', size = 4 }]\n[arrivals]\nkind = 'profile'
         steps = [{ rate = 200, duration = '5s' }, { rate = 100, duration = '5s' }]",
    );
    let said = |more: &str| folder.run(&format!("check s.toml {more}")).exits(0).out;
    assert!(said("").contains("overloaded: the load at the end of the profile needs 5.00 workers"));
    let calming = said("--set arrivals.steps.1.rate=10");
    assert!(calming.contains("overloaded at the peak: 200 requests a second need 10.0 workers"));
}
