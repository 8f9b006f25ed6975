//! What `dlq summary` prints for people.

use kafka_contracts_serdes::internal::support::{Printable, markdown_code};

use crate::kafka::{LetterSummary, time_text};

const BAR_WIDTH: u64 = 10;
const HEADINGS: [&str; 12] = [
    "count",
    "",
    "subject",
    "rule",
    "mode",
    "field",
    "application",
    "version",
    "first",
    "last",
    "owner",
    "",
];

pub fn text(summary: &LetterSummary) -> String {
    let rows = rows(summary, |text| Printable(text).to_string());
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [_; HEADINGS.len()] = std::array::from_fn(width);
    let line = |row: &[String; HEADINGS.len()]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect::<String>() + &totals(summary)
}

pub fn markdown(summary: &LetterSummary) -> String {
    let mut lines: Vec<_> = rows(summary, markdown_code)
        .iter()
        .map(|row| format!("| {} |\n", row.join(" | ")))
        .collect();
    if !lines.is_empty() {
        lines.insert(1, format!("| ---: |{}\n", " --- |".repeat(HEADINGS.len() - 1)));
        lines.push("\n".to_owned());
    }
    lines.concat() + &totals(summary)
}

/// The headings and a row for each group, or nothing. `quote` makes text of what a header holds.
fn rows(summary: &LetterSummary, quote: fn(&str) -> String) -> Vec<[String; HEADINGS.len()]> {
    let Some(most) = summary.groups.iter().map(|group| group.tally.count).max() else {
        return Vec::new();
    };
    let cell = |text: &Option<String>| text.as_deref().map_or("-".to_owned(), quote);
    let time = |time| time_text(time).unwrap_or("-".to_owned());
    let rows = summary.groups.iter().map(|group| {
        let (fault, tally) = (&group.fault, &group.tally);
        [
            tally.count.to_string(),
            "█".repeat((tally.count * BAR_WIDTH).div_ceil(most) as usize),
            cell(&fault.subject),
            cell(&fault.rule),
            cell(&fault.mode),
            cell(&fault.field),
            cell(&group.application),
            cell(&group.version),
            time(tally.first),
            time(tally.last),
            cell(&tally.owner),
            if group.first_appearance { "first seen here" } else { "" }.to_owned(),
        ]
    });
    [HEADINGS.map(str::to_owned)].into_iter().chain(rows).collect()
}

fn totals(summary: &LetterSummary) -> String {
    let mut text =
        format!("{} {}", summary.letters, if summary.letters == 1 { "letter" } else { "letters" });
    for (count, what) in
        [(summary.ungrouped, "in further groups"), (summary.other_records, "other records")]
    {
        if count > 0 {
            text += &format!(", {count} {what}");
        }
    }
    text
}
