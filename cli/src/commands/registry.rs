//! `kafka-contracts registry`

use std::{
    io::Write,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use kafka_contracts::{
    Result,
    registry::{EmbeddedRegistry, RegistryServer},
};

use crate::outcome::{Outcome, io_error, wrong_call};

#[derive(clap::Args)]
pub struct Args {
    /// HOST:PORT, or a port on loopback; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8081")]
    listen: String,
    /// Keep contracts and keys in this folder; without it they end with the process
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Act as free registries do: drop rule sets and metadata, and have no key API
    #[arg(long)]
    community: bool,
}

/// Serves until a signal ends the process.
pub fn run(args: &Args) -> Result<Outcome> {
    let addresses = addresses(&args.listen)?;
    let registry = args
        .data_dir
        .as_ref()
        .map_or_else(|| Ok(EmbeddedRegistry::new()), EmbeddedRegistry::open)?;
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_io().build())
        .map_err(|cause| io_error("start", &cause))?;
    let stopped = {
        let _entered = runtime.enter();
        stop_signal().map_err(|cause| io_error("wait for signals", &cause))?
    };
    let server = RegistryServer::serve_at(registry, &addresses[..])?;
    server.set_community_edition(args.community);
    // A server goes on whether or not anyone reads its output.
    if !server.address().ip().is_loopback() {
        let warning = "whoever can reach this address can read and change everything";
        let _ = writeln!(std::io::stderr(), "warning: {warning}");
    }
    let _ = writeln!(std::io::stdout(), "{}", server.url());
    runtime.block_on(stopped);
    Ok(Outcome::Passed)
}

fn addresses(listen: &str) -> Result<Vec<SocketAddr>> {
    if let Ok(port) = listen.trim_start_matches(':').parse::<u16>() {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into()]);
    }
    (listen.to_socket_addrs().map(Iterator::collect))
        .map_err(|cause| wrong_call(format!("`--listen` takes HOST:PORT, not `{listen}`: {cause}")))
}

/// As a container's first process it gets only the signals that it asks for.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}
