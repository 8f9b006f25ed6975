//! Text files, whatever editor saved them.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use kafka_contracts_serdes::{Error, ErrorKind, Result, internal::support::decode_text};

const LARGEST_FILE: u64 = 64 << 20;

/// The text of a UTF-8 or UTF-16 file, without a byte order mark and with `\n` line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    (super::open_file(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?;
    if bytes.len() as u64 > LARGEST_FILE {
        let message = format!("{} is larger than 64 MiB", path.display());
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let text = decode_text(&bytes).map_err(|line| {
        let message = format!("{}:{line}: the text is not UTF-8; save it as that", path.display());
        Error::new(ErrorKind::InvalidContract, message)
    })?;
    Ok(normalized(&text))
}

/// Replaces a file in one step, so that a failed write leaves the old one whole.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    let failed = |cause| Error::io(format_args!("write {}", path.display()), cause);
    // A link or a device is written through, not replaced.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, text).map_err(failed);
    }
    let mut partial = path.as_os_str().to_owned();
    partial.push(format!(".{}.partial", std::process::id()));
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(&partial, text))
        .and_then(|()| fs::rename(&partial, path))
        .map_err(|cause| {
            let _ = fs::remove_file(&partial);
            failed(cause)
        })
}

/// A path from a file, which may have been written on Windows.
pub fn beside(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.trim().replace('\\', "/"))
}

pub(super) fn normalized(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}
