//! The connection, and what its failures mean.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{
    Any, AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor,
    any::{AnyArguments, AnyConnectOptions, AnyPoolOptions, AnyRow},
    query::Query,
};
use tokio::sync::OnceCell;

use crate::{
    failure::explain,
    tables::{self, Dialect},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

/// KEKs, DEKs and the keys of persons in a database. Its futures need a Tokio runtime.
pub struct SqlKeyStore {
    options: AnyConnectOptions,
    pub(crate) dialect: Dialect,
    /// SQLite's file.
    file: Option<PathBuf>,
    /// With the process that opened it, since a forked child must not share its connections.
    pool: Mutex<(u32, Arc<OnceCell<AnyPool>>)>,
}

pub(crate) type Statement<'q> = Query<'q, Any, AnyArguments>;

/// `sql` is never made from a value: those are bound.
pub(crate) fn statement<'q>(sql: impl Into<String>) -> Statement<'q> {
    sqlx::query(AssertSqlSafe(sql.into()))
}

impl SqlKeyStore {
    /// A store at `sqlite:PATH` or `postgres://…`. It connects on first use.
    pub fn new(url: &str) -> Result<Self> {
        let refusal = |message: &str| Error::new(ErrorKind::Config, message);
        let (dialect, url, file) = match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) if cfg!(feature = "postgres") => {
                (Dialect::Postgres, with_tls_verified(url), None)
            }
            Some(("sqlite", path)) if cfg!(feature = "sqlite") => {
                match path.strip_prefix("//").unwrap_or(path) {
                    path if path.is_empty()
                        || path.starts_with(":memory:")
                        || path.starts_with("file:") =>
                    {
                        return Err(refusal("it must name a file, or the keys would be lost"));
                    }
                    path => (Dialect::Sqlite, sqlite_url(path), Some(path.into())),
                }
            }
            Some(("postgres" | "postgresql", _)) => {
                return Err(refusal("it needs the feature `postgres`"));
            }
            Some(("sqlite", _)) => return Err(refusal("it needs the feature `sqlite`")),
            _ => return Err(refusal("it must be `sqlite:PATH` or `postgres://…`")),
        };
        sqlx::any::install_default_drivers();
        // The URL may hold a password, and so may the parser's error.
        let options = url.parse().map_err(|_| refusal("it is not a valid URL"))?;
        Ok(Self { options, dialect, file, pool: Mutex::new((std::process::id(), Arc::default())) })
    }

    /// Runs a statement, which is durable when this returns.
    pub(crate) async fn run(&self, statement: Statement<'_>) -> Result<Vec<AnyRow>> {
        let rows = async { statement.fetch_all(&self.pool().await?).await.map_err(explain) };
        let late = || Error::new(ErrorKind::Registry, "the key store does not answer").retriable();
        tokio::time::timeout(QUERY_TIMEOUT, rows).await.map_err(|_| late())?
    }

    pub(crate) async fn pool(&self) -> Result<AnyPool> {
        let cell = {
            let mut pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
            if pool.0 != std::process::id() {
                // Closing them would close the parent's too.
                std::mem::forget(std::mem::replace(
                    &mut *pool,
                    (std::process::id(), Arc::default()),
                ));
            }
            Arc::clone(&pool.1)
        };
        cell.get_or_try_init(|| self.connect()).await.cloned()
    }

    async fn connect(&self) -> Result<AnyPool> {
        if let Some(file) = &self.file {
            create_if_absent(file).await?;
        }
        let (connections, set_up): (_, &str) = match self.dialect {
            // Any other setting is the operator's, and waits at least for the local disk.
            Dialect::Postgres => (
                4,
                "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
            ),
            // A write-ahead log would keep copies of destroyed keys.
            Dialect::Sqlite => (
                1,
                "PRAGMA busy_timeout = 20000; PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON",
            ),
        };
        let timeout = if self.dialect == Dialect::Sqlite { QUERY_TIMEOUT } else { CONNECT_TIMEOUT };
        // A pool would retry until its timeout, and then not say what went wrong.
        let first = tokio::time::timeout(timeout, AnyConnection::connect_with(&self.options)).await;
        let mut connection = first.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map_err(explain)?;
        connection.execute(set_up).await.map_err(explain)?;
        tables::migrate(&mut connection, self.dialect).await?;
        connection.close().await.map_err(explain)?;
        let options = AnyPoolOptions::new().max_connections(connections).acquire_timeout(timeout);
        let options = options.after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(set_up).await.map(drop) })
        });
        Ok(options.connect_lazy_with(self.options.clone()))
    }
}

/// PostgreSQL's default accepts any certificate, and no TLS at all. That stays only for this machine,
/// and where the user has named a mode.
fn with_tls_verified(text: &str) -> String {
    let Ok(mut url) = url::Url::parse(text) else { return text.to_owned() };
    let given = |names: &[&str]| {
        url.query_pairs()
            .filter(|(name, _)| names.contains(&&**name))
            .last()
            .map(|it| it.1.into_owned())
    };
    let host = (given(&["host", "hostaddr"]).or(url.host_str().map(str::to_owned)))
        .or_else(|| ["PGHOSTADDR", "PGHOST"].into_iter().find_map(|it| std::env::var(it).ok()));
    let is_local = host.is_none_or(|host| {
        let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        host == "localhost"
            || host.starts_with(['/', '%'])
            || address.is_ok_and(|it| it.is_loopback())
    });
    if !is_local
        && given(&["sslmode", "ssl-mode"]).is_none()
        && std::env::var_os("PGSSLMODE").is_none()
    {
        url.query_pairs_mut().append_pair("sslmode", "verify-full");
    }
    url.into()
}

/// It opens only a file that exists.
fn sqlite_url(path: &str) -> String {
    format!("sqlite:{}?mode=rw", utf8_percent_encode(path, NON_ALPHANUMERIC))
}

/// The file gets its name only when it has its tables. So one without a whole page has lost its
/// keys, although SQLite would take it for a new database.
async fn create_if_absent(file: &Path) -> Result<()> {
    const SMALLEST_PAGE_BYTES: u64 = 512;
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Config, format!("cannot open the key store's file: {cause}"))
    };
    match std::fs::metadata(file) {
        Ok(found) if found.len() < SMALLEST_PAGE_BYTES => {
            return Err(failed(
                &"it is empty or cut short; restore it, or delete it to start with no keys",
            ));
        }
        Ok(_) => return Ok(()),
        Err(_) => {}
    }
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let new = tempfile::Builder::new().prefix(".new-keys").tempfile_in(folder);
    let new = new.map_err(|cause| failed(&cause.kind()))?.into_temp_path();
    let url = sqlite_url(&new.to_string_lossy());
    let mut connection = AnyConnection::connect(&url).await.map_err(explain)?;
    tables::migrate(&mut connection, Dialect::Sqlite).await?;
    connection.close().await.map_err(explain)?;
    match new.persist_noclobber(file).map_err(|cause| cause.error.kind()) {
        Err(cause) if cause != std::io::ErrorKind::AlreadyExists => return Err(failed(&cause)),
        // Makes the name durable. Not every system can sync a folder.
        _ => _ = std::fs::File::open(folder).and_then(|folder| folder.sync_all()),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::with_tls_verified;

    #[test]
    fn tls_is_verified_unless_the_server_is_local_or_a_mode_is_named() {
        for (url, added) in [
            ("postgres://u:p@db.example.com/keys", "?sslmode=verify-full"),
            ("postgres:///keys?host=10.0.0.1", "&sslmode=verify-full"),
            ("postgres://db.example.com/keys?sslmode=disable", ""),
            ("postgres://127.0.0.1:5432/keys", ""),
            ("postgres://[::1]/keys", ""),
            ("postgres://%2Frun%2Fpostgresql/keys", ""),
        ] {
            assert_eq!(with_tls_verified(url), format!("{url}{added}"));
        }
    }
}
