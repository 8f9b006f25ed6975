//! How cost and memory grow: `cargo bench -p benches --bench scaling -- [threads|sizes|memory|shapes]`.

mod memory;
mod shapes;
mod sizes;
mod threads;

fn main() {
    if let [_, shapes::ONE, shape, size, job] =
        std::env::args().collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..]
    {
        return shapes::measure(shape.parse().unwrap(), size.parse().unwrap(), job);
    }
    let only = std::env::args().skip(1).find(|argument| argument != "--bench");
    let parts: [(&str, fn()); 4] = [
        ("threads", threads::run),
        ("sizes", sizes::run),
        ("memory", memory::run),
        ("shapes", shapes::run),
    ];
    for (_, run) in parts.into_iter().filter(|(name, _)| only.as_ref().is_none_or(|it| it == name))
    {
        run();
        println!();
    }
}
