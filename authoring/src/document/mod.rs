//! YAML and JSON as people save them, read into a tree that knows its lines.

mod access;
mod node;
mod parse;
mod text;

pub use access::{check_readable, confine_reads_to, is_confined, open_file};
use kafka_contracts_serdes::{Error, ErrorKind, Result};
pub use node::{Content, Members, Misread, Node};
pub use parse::parse;
pub use text::{beside, read_text, write_text};

/// `value` as block YAML.
pub fn to_yaml(value: &serde_json::Value) -> Result<String> {
    let options = serde_saphyr::ser_options! {
        compact_list_indent: false,
        folded_wrap_chars: 1 << 20,
    };
    let mut text = String::new();
    serde_saphyr::to_fmt_writer_with_options(&mut text, value, options)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot write YAML: {cause}")))?;
    Ok(text)
}

/// JSON text with one member a line, and its numbers digit for digit. Other text stays as it is.
pub fn indented(json: &str) -> String {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok();
    let tree = is_json.then(|| parse(json).ok()).flatten();
    tree.map_or_else(|| json.to_owned(), |tree| tree.to_json_text() + "\n")
}
