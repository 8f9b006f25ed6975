//! Which files this process may read. Every file that a contract names is opened here.

use std::{
    fs::{self, File},
    io,
    path::{Component, Path, PathBuf},
    sync::OnceLock,
};

use kafka_contracts_serdes::{Error, ErrorKind, Result};

/// A parser's error quotes its input, so a confined process reads no other kind of file.
const EXTENSIONS: [&str; 7] = ["yaml", "yml", "json", "jsonl", "ndjson", "avsc", "proto"];

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// From now on this process reads only contracts, schemas and samples under `folder`. It is for a
/// server whose client chooses the paths. A second call changes nothing.
pub fn confine_reads_to(folder: &Path) -> io::Result<()> {
    let folder = fs::canonicalize(folder)?;
    FOLDER.get_or_init(|| folder);
    Ok(())
}

/// Whether this process serves a client that must not see what is in a sample file.
pub fn is_confined() -> bool {
    FOLDER.get().is_some()
}

/// Refuses a path that a confined process may not read, whether or not its file exists.
pub fn check_readable(path: &Path) -> Result<()> {
    let Some(folder) = FOLDER.get() else { return Ok(()) };
    let whole = folder.join(path);
    let real = whole.ancestors().find_map(|known| {
        Some(
            fs::canonicalize(known)
                .ok()?
                .components()
                .chain(whole.strip_prefix(known).ok()?.components())
                .collect::<PathBuf>(),
        )
    });
    let is_visible = |part: Component<'_>| !part.as_os_str().to_string_lossy().starts_with('.');
    let is_allowed =
        real.as_deref().and_then(|it| it.strip_prefix(folder).ok()).is_some_and(|inside| {
            inside.components().all(is_visible)
                && inside
                    .extension()
                    .is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
        });
    let message = format!(
        "{} is not read: only contracts, schemas and samples under the server's folder are",
        path.display()
    );
    if is_allowed { Ok(()) } else { Err(Error::new(ErrorKind::Denied, message)) }
}

/// Opens a file that this process may read.
pub fn open_file(path: &Path) -> Result<File> {
    check_readable(path)?;
    File::open(path).map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))
}
