//! `kafka-contracts diff`

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use kafka_contracts::{
    Result, Subject,
    authoring::{ContractFile, diff, diff_removal},
};
use kafka_contracts_serdes::internal::support::{Printable, markdown_code};
use serde_json::json;

use crate::{
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, SubjectArgs, contracts_under, passed_if, print},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// A contract file or a folder; or with a registry SUBJECT@VERSION, a number or `latest`
    old: String,
    /// The same for the new version
    new: String,
    /// Print a table for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let sources = Sources::new(&args.client)?;
    if [&args.old, &args.new].iter().all(|name| Path::new(name).is_dir()) {
        return compare_folders(args, &sources);
    }
    let in_file = |name: &str| ContractFile::load(name).ok().map(|it| it.subject().to_string());
    let subject =
        args.subject.subject().or_else(|| in_file(&args.new)).or_else(|| in_file(&args.old));
    let [old, new] = [&args.old, &args.new].map(|name| sources.contract(name, subject.as_deref()));
    let changes = diff(&sources.as_stored(old?)?, &sources.as_stored(new?)?)?;
    if args.markdown {
        print(changes.to_markdown())?;
    } else {
        args.report.print(&changes, &changes)?;
    }
    Ok(passed_if(!changes.is_breaking()))
}

/// Pairs contracts by subject. Where a folder keeps several versions of one, files with the same
/// path are paired, and any other with the old folder's highest major version. If none is paired with
/// that version, it counts as deleted.
fn compare_folders(args: &Args, sources: &Sources) -> Result<Outcome> {
    let load = |folder: &String| {
        let mut all: BTreeMap<Subject, Vec<(PathBuf, ContractFile)>> = BTreeMap::new();
        let paths = contracts_under(Path::new(folder))?;
        for (path, file) in paths.iter().zip(ContractFile::load_all(&paths)) {
            let file = sources.as_stored(sources.resolved(file?)?)?;
            let name = path.strip_prefix(folder).unwrap_or(path);
            all.entry(file.subject().clone()).or_default().push((name.to_owned(), file));
        }
        Result::<_>::Ok(all)
    };
    let (old, new) = (load(&args.old)?, load(&args.new)?);
    let mut diffs = Vec::new();
    for (subject, before) in &old {
        let mut highest = before.iter().max_by_key(|(_, it)| it.major_version());
        for (name, after) in new.get(subject).into_iter().flatten() {
            let likeliest = before.iter().max_by_key(|(own, it)| (own == name, it.major_version()));
            diffs.extend(likeliest.map(|(_, before)| diff(before, after)).transpose()?);
            highest.take_if(|(path, _)| likeliest.is_some_and(|(paired, _)| paired == path));
        }
        diffs.extend(highest.map(|(_, deleted)| diff_removal(deleted)).transpose()?);
    }
    diffs.retain(|changes| !changes.changes().is_empty());
    let added: Vec<_> = new.keys().filter(|subject| !old.contains_key(subject)).collect();
    let removed: Vec<_> = old.keys().filter(|subject| !new.contains_key(subject)).collect();

    let mut parts: Vec<_> = (diffs.iter())
        .map(|it| if args.markdown { it.to_markdown() } else { format!("{it:#}\n") })
        .collect();
    let quoted = |subject: &Subject| match args.markdown {
        true => markdown_code(subject.as_str()),
        false => format!("`{}`", Printable(subject)),
    };
    parts.extend(added.iter().map(|it| format!("{} is new.\n", quoted(it))));
    parts.extend(
        removed.iter().map(|it| format!("{} has no file now; a registry keeps it.\n", quoted(it))),
    );
    let text = if parts.is_empty() { "no changes".to_owned() } else { parts.join("\n") };
    let breaking = diffs.iter().any(|changes| changes.is_breaking());
    let data = json!({"breaking": breaking, "changed": diffs, "added": added, "removed": removed});
    args.report.print(text.trim_end(), data)?;
    Ok(passed_if(!breaking))
}
