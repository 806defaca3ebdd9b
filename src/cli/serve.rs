//! `poolsim serve`. `docs/playground.md` is the reference.

mod answer;
mod catalogue;
mod document;
mod guard;
mod routes;
mod scales;
mod simulator;
mod sliders;

pub use document::Document;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use clap::Args;
use poolsim::InputError;

use super::arguments::duration;
use super::failure::{Failure, Outcome};
use super::{print, say};

const USUAL_PORT: u16 = 7665;
/// A launcher that still runs after this long is taken to be the browser.
const LAUNCHER_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct ServeArguments {
    /// The port on 127.0.0.1; 0 is any free one [default: 7665 if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Stop a simulation that takes longer
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10s")]
    time_limit: Duration,
    /// Answer one question from standard input, as the server has a copy of itself do
    #[arg(long, hide = true)]
    answer: bool,
}

pub fn serve(arguments: &ServeArguments) -> Outcome<()> {
    if arguments.answer {
        simulator::confine().map_err(Failure::of("limit the simulation"))?;
        return answer::answer();
    }
    let listener = listen(arguments.port)?;
    let address = listener.local_addr().map_err(Failure::of("listen"))?;
    let url = format!("http://{address}/");
    print(&format!("{url}\n"))?;
    say("The playground is at this address. Ctrl-C stops it.");
    if !arguments.no_open {
        std::thread::spawn(move || open(&url));
    }
    // The simulators die with the thread that started them, which is this one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let serving = routes::serve(listener, arguments.time_limit);
    runtime.and_then(|runtime| runtime.block_on(serving)).map_err(Failure::of("serve"))
}

fn listen(port: Option<u16>) -> Outcome<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let Some(port) = port else {
        return bind(USUAL_PORT).or_else(|_| bind(0)).map_err(Failure::of("listen"));
    };
    bind(port).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse | ErrorKind::PermissionDenied => {
            InputError::new(format!("cannot listen on port {port}: {error}"))
                .within("--port")
                .remedy("choose another, or leave --port out")
                .into()
        }
        _ => Failure::of("listen")(error),
    })
}

fn open(url: &str) {
    // Detached, a browser outlives Ctrl-C and cannot take over the terminal.
    if open::that_detached_with_timeout(url, LAUNCHER_PATIENCE).is_err() {
        say("No browser could be opened: open the address yourself.");
    }
}
