//! The mistakes for which a client refuses to write, each at its line.

use kafka_contracts_serdes::internal::coverage::{Slip, SlipKind};

use super::{Findings, Review};

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    for Slip { rule, kind, message } in &review.slips {
        let of_rule = |key| {
            review
                .rules
                .numbered(*rule)
                .map_or(review.file.line_of(&["references"]), |it| it.line_of(&[key]))
        };
        let (code, line) = match kind {
            SlipKind::Tag => ("unmatched-tag", of_rule("tags")),
            SlipKind::Path(path) => {
                ("unmatched-pattern", review.file.line_of(&["metadata", "tags", path]))
            }
            SlipKind::Keyword(_) => ("unknown-key", review.file.schema_line()),
            SlipKind::Guard => ("no-field", of_rule("expr")),
            SlipKind::Rule => ("rule", of_rule("name")),
            SlipKind::Copy => ("unprotected-copy", of_rule("expr")),
        };
        findings.error(code, line, message).rule =
            Some(review.rules.coverage.rules()[*rule].rule.name.clone());
    }
}
