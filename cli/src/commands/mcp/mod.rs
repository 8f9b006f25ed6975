//! `kafka-contracts mcp`: the Model Context Protocol on standard input and output.

mod requests;
mod tools;

use std::sync::Arc;

use kafka_contracts::{Error, ErrorKind, Result, authoring::confine_reads_to};
use requests::{Diff, Draft, Named, Summarise, Target, TryRule};
use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{Implementation, ServerCapabilities, ServerConfig},
    tool, tool_handler, tool_router,
};
use serde_json::Value as Json;
use tools::Tools;

use crate::{
    connection::ClientArgs,
    contract_files::{Sources, wait_for},
    outcome::{Outcome, io_error},
};

const INSTRUCTIONS: &str = "Drafts and reviews Kafka data contracts. No tool changes a file or a registry, \
    and none returns a value of a record. Paths are relative to the folder in which the server was started.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    client: ClientArgs,
    #[cfg(feature = "kafka")]
    #[command(flatten)]
    brokers: crate::kafka::BrokerArgs,
}

/// Serves until the input ends.
pub fn run(args: &Args) -> Result<Outcome> {
    let tools = Tools {
        sources: Sources::new(&args.client)?,
        #[cfg(feature = "kafka")]
        brokers: args.brokers.brokers(&args.client),
    };
    confine_reads_to(".".as_ref()).map_err(|cause| io_error("find the current folder", &cause))?;
    // The SDK's errors quote the client's message, which may hold samples.
    let failed =
        || Error::new(ErrorKind::Io, "the client does not follow the Model Context Protocol");
    wait_for(async {
        let running =
            Server(Arc::new(tools)).serve(rmcp::transport::stdio()).await.map_err(|_| failed())?;
        running.waiting().await.map(|_| Outcome::Passed).map_err(|_| failed())
    })
}

#[derive(Clone)]
struct Server(Arc<Tools>);

/// JSON text, or the message of a failed call.
type Answer = std::result::Result<String, String>;

impl Server {
    async fn answer(&self, tool: impl FnOnce(&Tools) -> Result<Json> + Send + 'static) -> Answer {
        let tools = Arc::clone(&self.0);
        match tokio::task::spawn_blocking(move || tool(&tools)).await {
            Ok(answer) => answer.map(|json| json.to_string()).map_err(|error| error.to_string()),
            Err(_) => Err("the tool has failed".to_owned()),
        }
    }
}

#[tool_router]
impl Server {
    /// Lists the contract files under the folder, and the registry's subjects.
    #[tool(annotations(read_only_hint = true))]
    async fn list_contracts(&self) -> Answer {
        self.answer(Tools::list).await
    }

    /// Shows a contract's schema and owner, and for each field its tags, its rules and whether it is encrypted.
    #[tool(annotations(read_only_hint = true))]
    async fn explain_contract(&self, Parameters(it): Parameters<Named>) -> Answer {
        self.answer(move |tools| tools.explain(&it)).await
    }

    /// Drafts a contract file from sample records, and tags what looks personal. It saves nothing.
    #[tool(annotations(read_only_hint = true))]
    async fn draft_contract(&self, Parameters(it): Parameters<Draft>) -> Answer {
        self.answer(move |_| tools::draft(&it)).await
    }

    /// Finds the errors and warnings of a contract.
    #[tool(annotations(read_only_hint = true))]
    async fn lint_contract(&self, Parameters(it): Parameters<Target>) -> Answer {
        self.answer(move |tools| tools.lint(&it)).await
    }

    /// Compares a contract with an older version, and marks each change as safe or breaking.
    #[tool(annotations(read_only_hint = true))]
    async fn diff_contracts(&self, Parameters(it): Parameters<Diff>) -> Answer {
        self.answer(move |tools| tools.diff(&it)).await
    }

    /// Holds sample records to a contract with one more rule, and counts the failures by rule and field.
    #[tool(annotations(read_only_hint = true))]
    async fn try_rule(&self, Parameters(it): Parameters<TryRule>) -> Answer {
        self.answer(move |tools| tools.try_rule(&it)).await
    }

    /// Counts a dead-letter topic's letters by rule, field, application and release.
    #[tool(annotations(read_only_hint = true))]
    async fn summarise_dead_letters(&self, Parameters(it): Parameters<Summarise>) -> Answer {
        self.answer(move |tools| tools.summarise(&it)).await
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("kafka-contracts", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}
