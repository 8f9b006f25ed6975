//! How cost and memory grow: `cargo bench -p benches --bench scaling -- [threads|sizes|memory]`.

mod memory;
mod sizes;
mod threads;

fn main() {
    let only = std::env::args().skip(1).find(|argument| argument != "--bench");
    let parts: [(&str, fn()); 3] =
        [("threads", threads::run), ("sizes", sizes::run), ("memory", memory::run)];
    for (_, run) in parts.into_iter().filter(|(name, _)| only.as_ref().is_none_or(|it| it == name))
    {
        run();
        println!();
    }
}
