use rollcast_document::Node;
use rollcast_engine::{Span, stable_hash};

/// A fingerprint of a scenario's settings that does not depend on their order or spelling.
pub(crate) fn fingerprint(root: &Node) -> String {
    format!("{:016x}", hash(root))
}

fn hash(node: &Node) -> u64 {
    if let Some(text) = node.text().map(str::trim) {
        let duration =
            || text.ends_with(char::is_alphabetic).then(|| text.parse::<Span>().ok()).flatten();
        return match node.number() {
            Some(number) => mix(1, number.to_bits()),
            None if text.starts_with("0x") => stable_hash(text.as_bytes()),
            None => duration().map_or_else(
                || stable_hash(text.to_lowercase().as_bytes()),
                |span| mix(2, span.as_micros()),
            ),
        };
    }
    if node.is_list() {
        return node.items().iter().fold(3, |so_far, item| mix(so_far, hash(item)));
    }
    // Among overrides, whose keys are paths, null says something; elsewhere it is the default.
    let entries =
        node.entries().iter().filter(|entry| !entry.node.is_unset() || entry.key.contains('.'));
    entries.fold(4, |sum, entry| {
        sum.wrapping_add(mix(stable_hash(entry.key.as_bytes()), hash(&entry.node)))
    })
}

fn mix(first: u64, second: u64) -> u64 {
    let product =
        u128::from(first ^ 0x9e37_79b9_7f4a_7c15) * u128::from(second ^ 0xbf58_476d_1ce4_e5b9);
    (product >> 64) as u64 ^ product as u64
}
