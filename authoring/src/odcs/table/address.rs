//! Where a table is.

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use url::{Host, Url};

use super::sql::is_usable_name;

/// A server and a table on it, without any credential.
#[derive(Debug, Clone)]
pub(super) struct Address {
    host: String,
    port: u16,
    database: String,
    schema: String,
    pub table: String,
}

impl Address {
    /// The errors quote neither argument, since either may be a URL with a password.
    pub fn parse(server: &str, table: &str) -> Result<Self> {
        let (host, port, database) = parse_server(server).ok_or_else(|| {
            let message = "the server must be postgres://HOST[:PORT]/DATABASE";
            Error::new(ErrorKind::Config, message)
        })?;
        let (schema, name) = table.split_once('.').unwrap_or(("public", table));
        if !is_usable_name(schema) || !is_usable_name(name) || table.contains(['"', '/']) {
            let message = "the table must be NAME or SCHEMA.NAME, without quotes or brackets, \
                and each name at most 63 bytes long";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(Self { host, port, database, schema: schema.to_owned(), table: name.to_owned() })
    }

    /// The entry of the document's `servers`.
    pub fn server(&self) -> Json {
        json!({
            "server": "warehouse",
            "type": "postgres",
            "host": self.host,
            "port": self.port,
            "database": self.database,
            "schema": self.schema,
        })
    }
}

fn parse_server(text: &str) -> Option<(String, u16, String)> {
    let url = Url::parse(text).ok()?;
    // A `/`, `?` or `#` in a password ends the authority early. The user and a part of the
    // password would then pass for the host, the port and the database.
    let rest = [Some(url.path()), url.query(), url.fragment()];
    if !["postgres", "postgresql"].contains(&url.scheme())
        || rest.into_iter().flatten().any(|part| part.contains('@'))
    {
        return None;
    }
    let host = match url.host()? {
        Host::Ipv6(address) => address.to_string(),
        host => host.to_string(),
    };
    let database = percent_decode_str(url.path().strip_prefix('/')?).decode_utf8().ok()?;
    let is_plain = |text: &str| !text.is_empty() && !text.contains(['/', '{', '%', ';', '&', '=']);
    (is_plain(&host) && is_plain(&database))
        .then(|| (host, url.port().unwrap_or(5432), database.into_owned()))
}
