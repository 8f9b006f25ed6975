//! The manual and the check for unknown keys agree.

use std::path::Path;

use kafka_contracts::registry::EmbeddedRegistry;

use crate::support::builder;

#[test]
fn every_setting_in_a_table_of_the_manual_is_accepted() {
    let (docs, mut count) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("docs"), 0);
    for page in docs.read_dir().unwrap() {
        let text = std::fs::read_to_string(page.unwrap().path()).unwrap();
        let tables = text.split("\n\n").filter(|block| block.starts_with("| Setting"));
        let first_cells = tables.flat_map(str::lines).filter_map(|row| row.split('|').nth(1));
        let quoted = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
        for key in quoted.filter(|key| !key.ends_with('.') && !key.contains("NAME")) {
            let refusal = builder(&EmbeddedRegistry::new()).property(key, "").build().err();
            assert!(refusal.is_none_or(|it| !it.message().contains("is not a setting")), "{key}");
            count += 1;
        }
    }
    assert!(count > 60, "{count}");
}
