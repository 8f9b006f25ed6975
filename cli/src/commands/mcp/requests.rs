//! The arguments of the tools. An assistant is shown these comments.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Map, Value as Json};

#[derive(Deserialize, JsonSchema)]
pub struct Named {
    /// The path of a contract file, or SUBJECT or SUBJECT@VERSION in the registry.
    pub contract: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Target {
    /// The path of a contract file, or SUBJECT or SUBJECT@VERSION in the registry.
    pub contract: Option<String>,
    /// The YAML of a contract that is not saved. It stands for the file `contract`, if that is given.
    pub text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Samples {
    /// Records in plain JSON.
    pub samples: Option<Vec<Json>>,
    /// The path of a file with such records, one a line. They are then not shown to the assistant.
    pub samples_file: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Draft {
    /// The contract's subject, which is usually TOPIC-value.
    pub subject: String,
    /// json (the default), avro or protobuf.
    pub format: Option<String>,
    /// The team that answers for the contract.
    pub owner: Option<String>,
    #[serde(flatten)]
    pub samples: Samples,
}

#[derive(Deserialize, JsonSchema)]
pub struct Diff {
    /// The older version: a path, SUBJECT or SUBJECT@VERSION.
    pub old: String,
    #[serde(flatten)]
    pub new: Target,
}

#[derive(Deserialize, JsonSchema)]
pub struct TryRule {
    #[serde(flatten)]
    pub target: Target,
    /// A CEL condition on the whole record, such as `message.total > 0`.
    pub expr: Option<String>,
    /// Any other rule, as in a contract file: name, kind, mode, type, tags, params and expr.
    pub rule: Option<Map<String, Json>>,
    #[serde(flatten)]
    pub samples: Samples,
}

#[derive(Deserialize, JsonSchema)]
pub struct Summarise {
    /// The dead-letter topic.
    pub topic: String,
}
