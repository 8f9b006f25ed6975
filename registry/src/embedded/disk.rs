//! The data folder: one redb file with a format version and a table of JSON rows.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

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
    let path = dir.join(FILE);
    let database = create_if_absent(dir, &path).and_then(|()| open_file(&path)).map_err(io)?;
    let format = format(&database).map_err(io)?;
    if format > FORMAT {
        let cause =
            format!("it has format {format}, and this release reads up to {FORMAT}: upgrade");
        return Err(failed(ErrorKind::Unsupported, &cause));
    }
    let mut state = State::default();
    state.commit(rows(&database).map_err(io)?.into_iter().map(Change::Put))?;
    state.journal = Some(Box::new(Disk {
        path,
        open: Mutex::new(Open { database: Some(database), to_undo: Vec::new() }),
    }));
    Ok(state)
}

struct Disk {
    path: PathBuf,
    open: Mutex<Open>,
}

struct Open {
    /// After a failed write redb refuses all others, until the file is opened again.
    database: Option<Database>,
    /// The rows as they were before a failed write, which may have reached the file all the same.
    to_undo: Vec<(String, Option<String>)>,
}

impl Journal for Disk {
    fn write(&self, changes: &[Change]) -> Result<()> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.write(&self.path, changes)
            .map_err(|cause| Code::Store.error(format!("cannot write to the data folder: {cause}")))
    }
}

impl Open {
    fn write(&mut self, path: &Path, changes: &[Change]) -> Result<(), Failure> {
        let database = self.database.take().map_or_else(|| open_file(path), Ok)?;
        let mut wanted: Vec<_> = self.to_undo.iter().rev().cloned().collect();
        let undone = wanted.len();
        for change in changes {
            wanted.push(match change {
                Change::Put(row) => (key(row), Some(serde_json::to_string(row)?)),
                Change::Remove(row) => (key(row), None),
            });
        }
        // By default a commit returns only once the file is synced.
        let transaction = database.begin_write()?;
        let mut rows = transaction.open_table(ROWS)?;
        for (position, (key, json)) in wanted.into_iter().enumerate() {
            let before = match json {
                Some(json) => rows.insert(&*key, &*json)?,
                None => rows.remove(&*key)?,
            };
            if position >= undone {
                self.to_undo.push((key, before.map(|it| it.value().to_owned())));
            }
        }
        drop(rows);
        transaction.commit()?;
        *self = Self { database: Some(database), to_undo: Vec::new() };
        Ok(())
    }
}

/// The file gets its name only when it is whole, so a kill leaves either none or one that opens.
fn create_if_absent(dir: &Path, path: &Path) -> Result<(), Failure> {
    if path.try_exists()? {
        return Ok(());
    }
    fs::create_dir_all(dir)?;
    // Only its owner may read it, as `kmsProps` and sensitive properties may hold credentials.
    let new = tempfile::Builder::new().prefix(".new-registry").tempfile_in(dir)?.into_temp_path();
    let database = Database::builder().create(&new)?;
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("format", FORMAT)?;
    transaction.open_table(ROWS)?;
    transaction.commit()?;
    drop(database);
    match new.persist_noclobber(path) {
        Err(cause) if cause.error.kind() != std::io::ErrorKind::AlreadyExists => {
            return Err(cause.into());
        }
        // Makes the name durable. Not every system can sync a folder.
        _ => _ = fs::File::open(dir).and_then(|dir| dir.sync_all()),
    }
    Ok(())
}

fn open_file(path: &Path) -> Result<Database, Failure> {
    if fs::metadata(path)?.len() == 0 {
        return Err(format!(
            "{FILE} is empty; restore it, or delete it to start with no contracts and no keys"
        )
        .into());
    }
    Ok(Database::builder().set_cache_size(16 << 20).set_check_integrity_on_open(true).open(path)?)
}

fn format(database: &Database) -> Result<u64, Failure> {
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
