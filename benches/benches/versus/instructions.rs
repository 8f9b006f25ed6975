//! Counts instructions with callgrind. Unlike times, they do not move with the machine's load.

use std::{fs, path::Path, process::Command};

use benches::timing::Side;

const CALLS: u32 = 1000;

/// Runs this program again under callgrind, and gives the instructions for one call of each side
/// that it [counts](count), in order. A profile of each stays in `folder`, for `callgrind_annotate`.
pub fn measure(filter: &str, folder: &Path) -> Option<Vec<u64>> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).unwrap();
    let profile = folder.join("side");
    let status = Command::new("valgrind")
        .args([
            "--quiet",
            "--tool=callgrind",
            "--toggle-collect=counted_calls",
            "--dump-after=counted_calls",
        ])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(std::env::current_exe().unwrap())
        .args([filter, "--count"])
        .status();
    assert!(
        status
            .inspect_err(|why| eprintln!("no instruction counts: valgrind: {why}"))
            .ok()?
            .success()
    );
    let profiles =
        (1..).map_while(|it| fs::read_to_string(profile.with_extension(it.to_string())).ok());
    let total =
        |text: String| text.lines().find_map(|it| it.strip_prefix("totals: ")?.parse::<u64>().ok());
    Some(profiles.map(|text| total(text).unwrap() / u64::from(CALLS)).collect())
}

pub fn count(side: &mut Side<'_>) {
    side(10);
    counted_calls(side);
}

// SAFETY: Nothing else has this symbol, by which callgrind is told what to count.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted_calls(side: &mut Side<'_>) {
    std::hint::black_box(side(CALLS));
}
