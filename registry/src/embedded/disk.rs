//! The data folder: one redb file with a format version and a table of JSON rows.

use std::{fmt::Display, fs, path::Path};

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use redb::{Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition};
use serde_json::json;

use super::{
    code::Code,
    state::{Change, Journal, Row, State},
};

/// Raise it when an older release would misread a folder, and go on reading the older formats.
const FORMAT: u64 = 1;
const FILE: &str = "registry.redb";
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const ROWS: TableDefinition<&str, &str> = TableDefinition::new("rows");

type Failure = Box<dyn std::error::Error>;

pub(super) fn open(dir: &Path) -> Result<State> {
    let failed = |kind, cause: &dyn Display| {
        Error::new(kind, format!("cannot open the data folder {}: {cause}", dir.display()))
    };
    let io = |cause: Failure| match cause.downcast_ref() {
        Some(DatabaseError::DatabaseAlreadyOpen) => {
            failed(ErrorKind::Io, &"another registry is using it")
        }
        _ => failed(ErrorKind::Io, &cause),
    };
    let database = open_file(dir).map_err(io)?;
    let format = format(&database).map_err(io)?;
    if format > FORMAT {
        let cause =
            format!("it has format {format}, and this release reads up to {FORMAT}: upgrade");
        return Err(failed(ErrorKind::Unsupported, &cause));
    }
    let mut state = State::default();
    state.commit(rows(&database).map_err(io)?.into_iter().map(Change::Put))?;
    state.journal = Some(Box::new(Disk(database)));
    Ok(state)
}

struct Disk(Database);

impl Journal for Disk {
    fn write(&self, changes: &[Change]) -> Result<()> {
        let write = || -> Result<(), Failure> {
            // By default a commit returns only once the file is synced.
            let transaction = self.0.begin_write()?;
            let mut rows = transaction.open_table(ROWS)?;
            for change in changes {
                match change {
                    Change::Put(row) => rows.insert(&*key(row), &*serde_json::to_string(row)?)?,
                    Change::Remove(row) => rows.remove(&*key(row))?,
                };
            }
            drop(rows);
            Ok(transaction.commit()?)
        };
        write()
            .map_err(|cause| Code::Store.error(format!("cannot write to the data folder: {cause}")))
    }
}

fn open_file(dir: &Path) -> Result<Database, Failure> {
    fs::create_dir_all(dir)?;
    let path = dir.join(FILE);
    let mut options = fs::OpenOptions::new();
    // `kmsProps` and sensitive properties may hold credentials.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(&path)?;
    // Makes the new file's name durable. Not every system can sync a folder.
    _ = fs::File::open(dir).and_then(|dir| dir.sync_all());
    Ok(Database::builder()
        .set_cache_size(16 << 20)
        .set_check_integrity_on_open(true)
        .create(path)?)
}

/// The folder's format. A new file is given ours.
fn format(database: &Database) -> Result<u64, Failure> {
    if database.begin_read()?.list_tables()?.next().is_none() {
        let transaction = database.begin_write()?;
        transaction.open_table(META)?.insert("format", FORMAT)?;
        transaction.open_table(ROWS)?;
        transaction.commit()?;
    }
    let format = database.begin_read()?.open_table(META)?.get("format")?.map(|found| found.value());
    Ok(format.ok_or("it states no format")?)
}

fn rows(database: &Database) -> Result<Vec<Row>, Failure> {
    let mut rows = Vec::new();
    for pair in database.begin_read()?.open_table(ROWS)?.iter()? {
        let (key, json) = pair?;
        let damaged = |_| format!("the row {} is damaged", key.value());
        rows.push(serde_json::from_str(json.value()).map_err(damaged)?);
    }
    Ok(rows)
}

fn key(row: &Row) -> String {
    let key = match row {
        Row::Content(content) => json!(["content", content.context, content.id]),
        Row::LastId { context, .. } => json!(["lastId", context]),
        Row::Version(entry) => json!(["version", entry.subject, entry.version]),
        Row::Config { scope, .. } => json!(["config", scope]),
        Row::Mode { scope, .. } => json!(["mode", scope]),
        Row::Association(link) => json!(["association", link.key()]),
        Row::Kek(kek) => json!(["kek", kek.name]),
        Row::Dek(dek) => {
            json!(["dek", dek.id.kek_name, dek.id.subject, dek.id.algorithm, dek.version])
        }
    };
    key.to_string()
}
