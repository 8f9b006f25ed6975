//! The warnings that a contract accepts: `lint.allow` lists each as `CODE`, or as `CODE:NAME` for
//! one rule or field.

use super::Findings;
use crate::ContractFile;

const PROPERTY: &str = "lint.allow";

pub(super) struct Allowance<'a> {
    entry: &'a str,
    is_used: bool,
}

pub(super) fn of(file: &ContractFile) -> Vec<Allowance<'_>> {
    let entries = file.contract.property(PROPERTY).unwrap_or_default().split(',').map(str::trim);
    entries.filter(|it| !it.is_empty()).map(|entry| Allowance { entry, is_used: false }).collect()
}

impl Findings<'_> {
    /// Whether the contract accepts the warning `code` about the rule or field `name`.
    pub(super) fn is_allowed(&mut self, code: &str, name: &str) -> bool {
        let name = name.strip_prefix("$.").unwrap_or(name);
        let mut is_allowed = false;
        for Allowance { entry, is_used } in &mut self.allowances {
            let (own_code, own_name) = entry.split_once(':').unwrap_or((entry, name));
            if (own_code.trim(), own_name.trim().trim_start_matches("$.")) == (code, name) {
                (*is_used, is_allowed) = (true, true);
            }
        }
        is_allowed
    }
}

pub(super) fn apply(findings: &mut Findings<'_>) {
    for finding in std::mem::take(&mut findings.all) {
        let names = [&finding.rule, &finding.field].map(|it| it.as_deref().unwrap_or_default());
        if finding.is_error() || !names.iter().any(|it| findings.is_allowed(finding.code, it)) {
            findings.all.push(finding);
        }
    }
    for unused in std::mem::take(&mut findings.allowances).iter().filter(|it| !it.is_used) {
        let message = format!("`{PROPERTY}` has `{}`, which matches no warning", unused.entry);
        let line = findings.file.line_of(&["metadata", "properties", PROPERTY]);
        findings.warning("unused-allowance", line, message);
    }
}
