//! Parses the arguments. A misplaced one may be a credential, so no error quotes it.

use clap::{
    ArgMatches, Command, Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};
use kafka_contracts_serdes::internal::support::is_printable;

const HIDDEN: &str = "…";
/// The arguments that may have a URL with a password.
const TAKE_URLS: [&str; 4] = ["registry", "settings", "iglu", "server"];

/// Ends the process after `--help`, `--version` or a wrong call.
pub fn parse<P: Parser>() -> P {
    let mut command = P::command();
    let parsed = command.try_get_matches_from_mut(std::env::args_os()).and_then(|matches| {
        match misplaced(&command, &matches) {
            Some(advice) => Err(command.error(ErrorKind::InvalidValue, advice)),
            None => P::from_arg_matches(&matches),
        }
    });
    parsed.unwrap_or_else(|error| without_values(error).exit())
}

/// The key and the value of a `-X` argument.
pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    let split = text.split_once('=').map(|(key, value)| (key.trim(), value));
    let (key, value) = split.filter(|(key, _)| is_key(key)).ok_or("`-X` takes KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// Whether a name that is no file may be a credential in the wrong place.
pub fn may_be_credential(name: &str) -> bool {
    // The second character may be the colon of a drive.
    name.contains('=') || name.chars().skip(2).any(|it| it == ':')
}

fn is_key(text: &str) -> bool {
    // In `rule.executors.NAME.…` the name is a rule's, which may have any character.
    let checked = if text.starts_with("rule.") { text.splitn(4, '.').last() } else { Some(text) };
    checked.is_some_and(|key| !key.is_empty() && key.chars().all(is_in_key))
}

fn is_in_key(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '.' | '_' | '-')
}

/// Finds a credential that would be taken for a file, a subject or a topic, and so be quoted or sent.
fn misplaced(command: &Command, matches: &ArgMatches) -> Option<&'static str> {
    if let Some((name, matches)) = matches.subcommand() {
        return misplaced(command.find_subcommand(name)?, matches);
    }
    let others = command.get_arguments().filter(|it| !TAKE_URLS.contains(&it.get_id().as_str()));
    for argument in others {
        for value in matches.get_raw(argument.get_id().as_str()).into_iter().flatten() {
            let text = value.to_string_lossy();
            if text.split_once("://").is_some_and(|(_, rest)| rest.contains('@')) {
                return Some("a URL with credentials goes after `--registry`");
            }
            let is_setting =
                setting(&text).is_ok_and(|(key, _)| key.contains('.') || key == "secret");
            if argument.is_positional() && is_setting && !std::path::Path::new(value).exists() {
                return Some("a setting goes after `-X`");
            }
        }
    }
    None
}

fn without_values(mut error: clap::Error) -> clap::Error {
    let (typed, suggestion) = match error.kind() {
        ErrorKind::UnknownArgument => (ContextKind::InvalidArg, ContextKind::SuggestedArg),
        ErrorKind::InvalidSubcommand => {
            (ContextKind::InvalidSubcommand, ContextKind::SuggestedSubcommand)
        }
        _ => (ContextKind::InvalidValue, ContextKind::SuggestedValue),
    };
    let Some(ContextValue::String(text)) = error.get(typed) else { return error };
    // A misspelt flag, command or choice is a plain word, and worth showing.
    let is_word = text.chars().all(|it| it.is_ascii_lowercase() || it == '-');
    let is_flag = typed == ContextKind::InvalidArg && text.starts_with('-');
    let is_short = is_flag && text.chars().count() == 2 && text.chars().all(is_printable);
    if !(text.is_empty() || is_short || is_word && (is_flag || error.get(suggestion).is_some())) {
        error.insert(typed, ContextValue::String(HIDDEN.to_owned()));
        error.remove(ContextKind::Suggested);
    }
    error
}
