//! The warnings that a contract accepts: `lint.allow` lists each as `CODE`, or as `CODE:NAME` for
//! one rule or field.

use super::{Finding, Findings};

const PROPERTY: &str = "lint.allow";

pub(super) fn apply(findings: &mut Findings<'_>) {
    let file = findings.file;
    let entries = file.contract.property(PROPERTY).unwrap_or_default().split(',');
    let entries: Vec<_> = entries.map(str::trim).filter(|it| !it.is_empty()).collect();
    let allows = |entry: &str, finding: &Finding| {
        let (code, name) =
            entry.split_once(':').map_or((entry, None), |it| (it.0, Some(it.1.trim())));
        let is_named = name.is_none()
            || [&finding.rule, &finding.field].iter().any(|it| it.as_deref() == name);
        !finding.is_error() && finding.code == code.trim() && is_named
    };
    let is_idle = |entry: &&&str| !findings.all.iter().any(|finding| allows(entry, finding));
    let idle: Vec<_> = entries.iter().filter(is_idle).collect();
    findings.all.retain(|finding| !entries.iter().any(|entry| allows(entry, finding)));
    for entry in idle {
        let message = format!("`{PROPERTY}` has `{entry}`, which matches no warning");
        findings.warning(
            "unused-allowance",
            file.line_of(&["metadata", "properties", PROPERTY]),
            message,
        );
    }
}
