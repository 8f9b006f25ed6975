//! `kafka-contracts deserialize`

use kafka_contracts::{Error, ErrorKind, Header, Incoming, Result};
use serde_json::Value as Json;

use crate::{
    catalogs::RegistryArgs,
    connection::{ClientArgs, TopicArgs},
    lines::{answer_each, value_line},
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
    let deserializer = args.topic.deserializer(&args.other.builder(&args.client)?.build()?);
    answer_each(|line| {
        let (value, headers) = parse(line)?;
        let record = Incoming::new(value.as_deref()).with_headers(&headers);
        Ok(value_line(deserializer.read_blocking(record)?.as_ref()))
    })
}

fn parse(line: &str) -> Result<(Option<Vec<u8>>, Vec<Header>)> {
    let record: Json = serde_json::from_str(line)
        .map_err(|cause| malformed(format!("the line is not JSON at column {}", cause.column())))?;
    let value = record.get("value").ok_or_else(|| {
        malformed(r#"expected {"value": base64 or null, "headers": {name: base64}}"#.to_owned())
    })?;
    let header = |(name, value): (&String, &Json)| {
        Ok(bytes(value, "a header")?.map_or_else(|| Header::null(name), |it| Header::new(name, it)))
    };
    let headers = match &record["headers"] {
        Json::Null => Vec::new(),
        Json::Object(headers) => headers.iter().map(header).collect::<Result<_>>()?,
        _ => return Err(malformed("`headers` must be an object".to_owned())),
    };
    Ok((bytes(value, "`value`")?, headers))
}

fn bytes(value: &Json, what: &str) -> Result<Option<Vec<u8>>> {
    let decoded =
        value.as_str().and_then(|it| base64_simd::forgiving_decode_to_vec(it.as_bytes()).ok());
    match decoded {
        None if !value.is_null() => Err(malformed(format!("{what} must be base64 or null"))),
        bytes => Ok(bytes),
    }
}

fn malformed(message: String) -> Error {
    Error::new(ErrorKind::Malformed, message)
}
