//! Where Iglu schemas are kept: a server, or a folder.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use kafka_contracts_registry::JsonService;
use kafka_contracts_serdes::{
    Error, ErrorKind, Limits, Result,
    internal::{LimitsExt, support::runtime},
};
use reqwest::Method;
use serde_json::{Value as Json, value::RawValue};

use super::key::{FORMAT, Family, Key, SchemaVer};
use crate::{Endpoint, contracts::if_found};

const KEY_VARIABLE: &str = "IGLU_API_KEY";

#[derive(Clone)]
pub enum Repository {
    Server {
        service: JsonService,
        is_public: bool,
    },
    /// The folder that holds the vendors' folders.
    Folder(PathBuf),
}

impl Repository {
    pub fn server(endpoint: &Endpoint, is_public: bool) -> Result<Self> {
        // Snowplow's resolver configurations give the address with `/api`, and igluctl without.
        let mut client = endpoint.client(endpoint.url_or(None)?.trim_end_matches("/api"))?;
        if let Some(key) = endpoint.token_or(KEY_VARIABLE) {
            client = client.header("apikey", key);
        }
        Ok(Self::Server { service: JsonService::new(client, refusal)?, is_public })
    }

    pub fn folder(root: &Path) -> Result<Self> {
        if !root.is_dir() {
            let message = format!("the Iglu repository {} is not a folder", root.display());
            return Err(Error::new(ErrorKind::Config, message));
        }
        let is_inner = root.ends_with("schemas") && !root.join("schemas").is_dir();
        Ok(Self::Folder(if is_inner { root.to_owned() } else { root.join("schemas") }))
    }

    /// The versions of `family`, lowest first; none if it does not exist.
    pub async fn versions(&self, family: &Family) -> Result<Vec<SchemaVer>> {
        let mut versions: Vec<_> = match self {
            Self::Server { service, .. } => {
                let path = ["api", "schemas", &family.vendor, &family.name];
                let listed =
                    service.call::<Vec<String>>(Method::GET, &path, &[("repr", "uri")], None);
                (if_found(listed.await)?.iter().flatten().filter_map(|uri| Key::parse(uri)))
                    .filter(|key| key.family == *family)
                    .map(|key| key.version)
                    .collect()
            }
            Self::Folder(root) => {
                let names = on_disk(folder_of(root, family), |folder| {
                    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
                    names.collect::<io::Result<Vec<_>>>()
                });
                let names = if_found(names.await)?.unwrap_or_default();
                names.iter().filter_map(|name| SchemaVer::parse(name.to_str()?)).collect()
            }
        };
        versions.sort();
        versions.dedup();
        Ok(versions)
    }

    pub async fn read(&self, key: &Key) -> Result<String> {
        let (family, version) = (&key.family, key.version.to_string());
        let limits = Limits::default();
        let text = match self {
            Self::Server { service, .. } => {
                let path = ["api", "schemas", &family.vendor, &family.name, FORMAT, &version];
                let document: Box<RawValue> = service.call(Method::GET, &path, &[], None).await?;
                document.get().to_owned()
            }
            Self::Folder(root) => {
                let most = limits.schema_bytes as u64 + 1;
                let read = move |path: &Path| io::read_to_string(File::open(path)?.take(most));
                on_disk(folder_of(root, family).join(version), read).await?
            }
        };
        if text.len() > limits.schema_bytes {
            return Err(limits.schema_too_large());
        }
        if !text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
            return Err(Error::new(ErrorKind::Registry, format!("{key} is not a JSON object")));
        }
        Ok(text)
    }

    /// Stores a new version. One that exists is a conflict, unless the server allows patches.
    pub async fn write(&self, key: &Key, document: &Json) -> Result<()> {
        match self {
            Self::Server { service, is_public } => {
                let query = [("isPublic", if *is_public { "true" } else { "false" })];
                let sent = service.call(Method::POST, &["api", "schemas"], &query, Some(document));
                sent.await.map(|_: Json| ())
            }
            Self::Folder(root) => {
                let (folder, text) = (folder_of(root, &key.family), format!("{document:#}\n"));
                let path = folder.join(key.version.to_string());
                on_disk(path, move |path| {
                    fs::create_dir_all(&folder)?;
                    // Unlike a temporary file, it must have the usual permissions.
                    let mut file =
                        tempfile::Builder::new().make_in(folder, |it| File::create_new(it))?;
                    file.write_all(text.as_bytes())?;
                    file.as_file().sync_all()?;
                    Ok(file.persist_noclobber(path).map(drop)?)
                })
                .await
            }
        }
    }
}

fn folder_of(root: &Path, family: &Family) -> PathBuf {
    root.join(&family.vendor).join(&family.name).join(FORMAT)
}

async fn on_disk<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let done = runtime::handle()?.spawn_blocking(move || {
        work(&path).map_err(|cause| {
            let kind = match cause.kind() {
                io::ErrorKind::NotFound => ErrorKind::NotFound,
                io::ErrorKind::AlreadyExists => ErrorKind::Conflict,
                _ => ErrorKind::Io,
            };
            Error::new(kind, format!("{}: {cause}", path.display())).with_source(cause)
        })
    });
    done.await.map_err(|_| Error::new(ErrorKind::Io, "a background task panicked"))?
}

/// `{"message": …}`, with a `report` of what the server's linter found.
fn refusal(body: &Json) -> (Option<String>, Option<Duration>) {
    let findings = body["report"].as_array().into_iter().flatten().filter_map(|finding| {
        let pointer = finding["pointer"].as_str().unwrap_or("/");
        Some(format!("{pointer}: {}", finding["message"].as_str()?))
    });
    let parts: Vec<_> =
        body["message"].as_str().map(String::from).into_iter().chain(findings).collect();
    (Some(parts.join("; ")), None)
}
