//! Measures each speed goal, and prints the figure beside it. Arguments choose groups by name.

mod brokers;
mod events;
mod hold;
mod kafka;
mod measure;
#[cfg(feature = "peers")]
mod peers;
mod pulsar;
mod released;
mod stack;
mod sweeps;
mod table;
mod threads;

const GROUPS: &[(&str, fn())] = &[
    ("released", released::compare),
    ("hold", hold::compare),
    ("events", events::compare),
    ("pulsar-small", pulsar::small),
    ("pulsar-large", pulsar::large),
    ("pulsar-scaling", pulsar::scaling),
    ("stack-small", stack::small),
    ("stack-large", stack::large),
    ("kafka-small", kafka::small),
    ("kafka-large", kafka::large),
    ("kafka-scaling", kafka::scaling),
    ("brokers-small", brokers::small),
    ("brokers-large", brokers::large),
    ("brokers-scaling", brokers::scaling),
    ("threads", threads::compare),
    ("sweeps", sweeps::memory),
];

fn main() {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    // Only `cargo bench` adds this. Under `cargo test --all-targets` there is nothing to do.
    if wanted.pop_if(|last| last == "--bench").is_none() {
        return;
    }
    if let Some(typo) = wanted.iter().find(|&arg| !GROUPS.iter().any(|g| g.0.starts_with(arg))) {
        let names: Vec<&str> = GROUPS.iter().map(|group| group.0).collect();
        eprintln!("no group starts with `{typo}`: {}", names.join(", "));
        std::process::exit(2);
    }
    let is_wanted =
        |name: &str| wanted.is_empty() || wanted.iter().any(|start| name.starts_with(start));
    let groups: Vec<_> = GROUPS.iter().filter(|(name, _)| is_wanted(name)).collect();
    if let [(name, measure)] = groups[..] {
        println!("\n{name}");
        return measure();
    }
    // Each has a process to itself, so that its peak memory is its own.
    for (name, _) in groups {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        assert!(alone.args([name, "--bench"]).status().unwrap().success(), "{name} failed");
    }
}
