//! `kafka-contracts serialize`

use base64_simd::STANDARD;
use kafka_contracts::{PlainJson, Result};
use serde_json::{Map, json};

use crate::{
    catalogs::RegistryArgs,
    connection::{ClientArgs, TopicArgs},
    lines::answer_each,
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    topic: TopicArgs,
    #[command(flatten)]
    other: RegistryArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let serializer = args.topic.serializer(&args.other.builder(&args.client)?.build()?);
    let base64 = |bytes: Option<&[u8]>| json!(bytes.map(|it| STANDARD.encode_to_string(it)));
    answer_each(|line| {
        let record = serializer.serialize_blocking(&PlainJson(line))?;
        let header = record.header().map(|it| (it.name().to_owned(), base64(it.value())));
        let headers: Map<_, _> = header.into_iter().collect();
        Ok(json!({"value": base64(record.bytes()), "headers": headers}).to_string())
    })
}
