//! What each tool does. They block, and only read.

use std::{
    io::{BufRead, BufReader, Cursor},
    path::Path,
};

use kafka_contracts::{
    Format, Result, Rule, RuleMode,
    authoring::{Check, ContractFile, Finding, check_readable, diff, explain, lint, open_file},
    registry::{Deleted, RegistryAdmin},
};
use serde_json::{Map, Value as Json, json};

use super::requests::{Diff, Draft, Named, Samples, Summarise, Target, TryRule};
use crate::{
    contract_files::{Sources, contracts_under, schema_format, wait_for},
    outcome::wrong_call,
};

pub struct Tools {
    pub sources: Sources,
    #[cfg(feature = "kafka")]
    pub brokers: Result<crate::kafka::Brokers>,
}

impl Tools {
    pub fn list(&self) -> Result<Json> {
        let paths = contracts_under(Path::new("."))?;
        let files = paths.iter().filter(|path| check_readable(path).is_ok()).map(|path| {
            let shown = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
            match ContractFile::load(path) {
                Ok(file) => json!({"path": shown, "subject": file.subject(), "owner": file.contract().owner()}),
                Err(_) => json!({"path": shown, "loads": false}),
            }
        });
        let subjects =
            self.sources.registry.as_ref().map(|it| wait_for(it.subjects(Deleted::Exclude)));
        Ok(json!({"files": files.collect::<Json>(), "subjects": subjects.transpose()?}))
    }

    pub fn explain(&self, request: &Named) -> Result<Json> {
        let file = self.sources.as_stored(self.named(&request.contract)?)?;
        let contract = file.contract();
        let rules = contract.rule_set.iter().flat_map(|it| it.iter());
        // A rule's parameters say where its keys are, and are left out.
        let rules = rules.map(|it| json!({"name": it.name, "type": it.rule_type, "doc": it.doc, "tags": it.tags, "expr": it.expr}));
        Ok(json!({
            "subject": file.subject(), "version": file.version(), "owner": contract.owner(),
            "format": contract.format, "schema": contract.schema,
            "rules": rules.collect::<Json>(), "explanation": explain(&file)?,
        }))
    }

    pub fn lint(&self, target: &Target) -> Result<Json> {
        let findings = lint(&self.contract(target)?);
        Ok(json!({"passed": !findings.iter().any(Finding::is_error), "findings": findings}))
    }

    pub fn diff(&self, request: &Diff) -> Result<Json> {
        let [old, new] = [self.named(&request.old)?, self.contract(&request.new)?];
        Ok(json!(diff(&self.sources.as_stored(old)?, &self.sources.as_stored(new)?)?))
    }

    pub fn try_rule(&self, request: &TryRule) -> Result<Json> {
        let rule = match (&request.expr, &request.rule) {
            (Some(expr), None) => Rule::condition("trial", "CEL", RuleMode::Write).with_expr(expr),
            (None, Some(rule)) => as_in_a_file(rule)?,
            _ => return Err(wrong_call("give `expr` or `rule`")),
        };
        let name = rule.name.clone();
        let file = self.contract(&request.target)?.with_rule(rule);
        if !explain(&file)?.write.contains(&name) {
            return Err(wrong_call(
                "the samples are written, and the rule would not run on a write",
            ));
        }
        let mut findings = lint(&file);
        findings.retain(|it| it.is_error() && it.rule.as_ref() == Some(&name));
        if !findings.is_empty() {
            return Ok(json!({"passed": false, "findings": findings}));
        }
        let mut check = Check::without_record_text(&file)?;
        check.add_file(samples(&request.samples)?)?;
        let report = check.report();
        Ok(
            json!({"passed": report.records > 0 && report.failed == 0, "records": report.records, "failed": report.failed, "violations": report.violations}),
        )
    }

    #[cfg(feature = "kafka")]
    pub fn summarise(&self, request: &Summarise) -> Result<Json> {
        let brokers = self.brokers.as_ref().map_err(Clone::clone)?;
        Ok(json!(crate::kafka::LetterSummary::read(
            brokers,
            &request.topic,
            self.sources.versions()
        )?))
    }

    #[cfg(not(feature = "kafka"))]
    pub fn summarise(&self, Summarise { topic }: &Summarise) -> Result<Json> {
        Err(wrong_call(format!(
            "cannot read `{topic}`: {}",
            crate::commands::without_kafka::MESSAGE
        )))
    }

    fn contract(&self, target: &Target) -> Result<ContractFile> {
        match (&target.text, &target.contract) {
            (Some(text), path) => {
                let path = Path::new(path.as_deref().unwrap_or("draft.yaml"));
                check_readable(path)?;
                self.sources.resolved(ContractFile::parse(text, path)?)
            }
            (None, Some(name)) => self.named(name),
            (None, None) => Err(wrong_call("give `contract` or `text`")),
        }
    }

    fn named(&self, name: &str) -> Result<ContractFile> {
        // Checked first, so that the answer does not tell whether a file outside exists.
        if name.starts_with('/') || name.contains("..") {
            check_readable(Path::new(name))?;
        }
        self.sources.contract(name, None)
    }
}

pub fn draft(request: &Draft) -> Result<Json> {
    let format =
        request.format.as_deref().map_or(Ok(Format::Json), schema_format).map_err(wrong_call)?;
    let file = ContractFile::from_samples(&*request.subject, format, samples(&request.samples)?)?;
    let file = request.owner.iter().fold(file, |file, owner| file.with_property("owner", owner));
    Ok(json!({"text": file.to_yaml()?, "notes": crate::commands::init::guesses(&file)?}))
}

/// Reads a rule as a contract file's own are read, which refuses unknown keys.
fn as_in_a_file(rule: &Map<String, Json>) -> Result<Rule> {
    let text =
        json!({"subject": "s", "schema": {}, "ruleSet": {"domainRules": [rule]}}).to_string();
    let file = ContractFile::parse(&text, "rule")?;
    let mut rules = file.contract().rule_set.iter().flat_map(|it| it.iter());
    rules.next().cloned().ok_or_else(|| wrong_call("`rule` is not a rule"))
}

fn samples(given: &Samples) -> Result<Box<dyn BufRead>> {
    match (&given.samples, &given.samples_file) {
        (Some(records), None) => Ok(Box::new(Cursor::new(
            records.iter().map(|it| format!("{it}\n")).collect::<String>(),
        ))),
        (None, Some(path)) => Ok(Box::new(BufReader::new(open_file(Path::new(path))?))),
        _ => Err(wrong_call("give `samples` or `samples_file`")),
    }
}
