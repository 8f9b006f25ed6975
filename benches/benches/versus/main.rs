//! The standard workload for us, the Rust peer, Confluent's Go client and the floor, interleaved in one run.
//!
//! `cargo bench -p benches --bench versus -- [FILTER] [--json FILE]`
//!
//! A filter such as `avro/full` picks rows. With valgrind installed, it also counts instructions.

mod codecs;
mod floor;
mod go;
mod instructions;
mod ours;
mod peer;
mod references;

use benches::{
    allocations,
    timing::race,
    workload::{FORMATS, Scenario, format_name},
};
use kafka_contracts::{Format, registry::RegistryServer};
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Write,
    Read,
}

/// One row of the table.
struct Case {
    format: Format,
    scenario: Scenario,
    way: Way,
    topic: String,
    /// Our side has a generated type instead of a hand-written one.
    is_generated: bool,
}

impl Case {
    fn names(&self) -> [String; 3] {
        let direction = if self.way == Way::Write { "write" } else { "read" };
        let suffix = if self.is_generated { ", generated" } else { "" };
        [format_name(self.format), self.scenario.name().to_owned() + suffix, direction.into()]
    }
}

fn main() {
    let (mut filter, mut json_file, mut only_counts) = (String::new(), None, false);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--json" => json_file = Some(arguments.next().expect("--json takes a file")),
            "--count" => only_counts = true,
            _ => filter = argument,
        }
    }
    let server = RegistryServer::start().unwrap();
    let mut cases = cases(&server);
    cases.retain(|case| case.names().join("/").contains(&filter));
    if only_counts {
        for case in &cases {
            let (mut ours, record) = ours::side(case, server.registry());
            instructions::count(&mut ours);
            instructions::count(&mut floor::side(case, server.registry(), &record));
        }
        return;
    }
    let profiles = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("callgrind");
    let counts = instructions::measure(&filter, &profiles).unwrap_or_default();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (mut rows, mut reference_lines) = (Vec::new(), Vec::new());
    println!(
        "| format | scenario | direction | ours ns | floor ns | ours ÷ floor | ours instructions | floor instructions | ours ÷ floor | peer ÷ ours | Go ns | Go ÷ ours | allocations |"
    );
    println!(
        "| --- | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"
    );
    for (row, case) in cases.into_iter().enumerate() {
        let [format, scenario, direction] = case.names();
        let [our_count, floor_count] =
            [0, 1].map(|side| counts.get(2 * row + side).map(|it| *it as f64));
        let (mut ours, record) = ours::side(&case, server.registry());
        ours(10);
        let allocations = allocations::during(|| _ = ours(100)) as f64 / 100.0;
        let peer = peer::side(&case, &server, &runtime, &record)
            .inspect_err(|why| eprintln!("the peer fails {format}/{scenario}/{direction}: {why}"))
            .ok();
        let has_peer = peer.is_some();
        let (names, others): (Vec<_>, Vec<_>) =
            references::sides(&case, &server, &runtime, &record).into_iter().unzip();
        let mut sides: Vec<_> = [ours, floor::side(&case, server.registry(), &record)]
            .into_iter()
            .chain(others)
            .chain(peer)
            .collect();
        let times = race(&mut sides);
        let (ours_ns, floor_ns, peer_ns) = (times[0], times[1], times.last().filter(|_| has_peer));
        let go_ns = go::time(&case, &server)
            .inspect_err(|why| eprintln!("Go fails {format}/{scenario}/{direction}: {why}"))
            .ok();
        let or_dash = |figure: Option<f64>, places: usize| {
            figure.map_or("–".to_owned(), |it| format!("{it:.places$}"))
        };
        println!(
            "| {format} | {scenario} | {direction} | {ours_ns:.0} | {floor_ns:.0} | {:.2} | {} | {} | {} | {} | {} | {} | {allocations} |",
            ours_ns / floor_ns,
            or_dash(our_count, 0),
            or_dash(floor_count, 0),
            or_dash(our_count.zip(floor_count).map(|(ours, floor)| ours / floor), 2),
            or_dash(peer_ns.map(|peer_ns| peer_ns / ours_ns), 0),
            or_dash(go_ns, 0),
            or_dash(go_ns.map(|go_ns| go_ns / ours_ns), 1),
        );
        reference_lines.extend(names.iter().zip(&times[2..]).map(|(name, ns)| {
            format!(
                "| {format} | {scenario} | {direction} | {name} | {ns:.0} | {:.2} |",
                ns / ours_ns
            )
        }));
        rows.push(json!({"format": format, "scenario": scenario, "direction": direction,
            "ours_ns": ours_ns, "peer_ns": peer_ns, "floor_ns": floor_ns, "allocations": allocations}));
    }
    println!("\n| format | our scenario | direction | reference | ns | reference ÷ ours |");
    println!("| --- | --- | --- | --- | ---: | ---: |\n{}", reference_lines.join("\n"));
    if let Some(file) = json_file {
        // Cargo starts a benchmark in its package's folder, and a shell says where it was.
        let file = std::path::Path::new(&std::env::var_os("PWD").unwrap_or_default()).join(file);
        std::fs::write(file, serde_json::to_string_pretty(&rows).unwrap()).unwrap();
    }
}

fn cases(server: &RegistryServer) -> Vec<Case> {
    let mut cases = Vec::new();
    for (format, scenario) in
        FORMATS.into_iter().flat_map(|it| Scenario::ALL.map(|each| (it, each)))
    {
        let topic = scenario.register(format, server.registry());
        let ways: &[Way] = match scenario {
            Scenario::Validate => &[Way::Write],
            Scenario::Migrate => &[Way::Read],
            _ => &[Way::Write, Way::Read],
        };
        let has_generated =
            format != Format::Json && matches!(scenario, Scenario::Plain | Scenario::Full);
        for is_generated in [false, true].into_iter().filter(|it| has_generated || !it) {
            cases.extend(ways.iter().map(|&way| Case {
                format,
                scenario,
                way,
                topic: topic.clone(),
                is_generated,
            }));
        }
    }
    cases
}
