use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rollcast_document::{Node, Origin, Path};

use crate::parse;

const PIECES: [&str; 30] = [
    "a", "null", "1", "2.10", "-", " ", "\n", "\t", "\"", "'", "\\", "#", ": ", ",", "{", "}", "[",
    "]", "&a", "*a", "*", "|", "é", "\u{85}", "\u{feff}", "\0", ".", "${X}", "---", "?",
];

fn text(rng: &mut ChaCha8Rng, pieces: usize) -> String {
    (0..rng.random_range(0..pieces)).map(|_| PIECES[rng.random_range(0..PIECES.len())]).collect()
}

fn tree(rng: &mut ChaCha8Rng, depth: usize) -> Node {
    let origin = Origin::label("random");
    match rng.random_range(0..if depth == 0 { 1 } else { 3 }) {
        0 => Node::string(&text(rng, 5), &origin),
        1 => Node::list((0..rng.random_range(0..4)).map(|_| tree(rng, depth - 1)), &origin),
        _ => {
            let mut map = Node::map([], &origin);
            for _ in 0..rng.random_range(0..4) {
                map.insert(&text(rng, 4), tree(rng, depth - 1));
            }
            map
        }
    }
}

#[test]
fn a_printed_tree_reads_back_the_same() {
    for seed in 0..3_000 {
        let tree = tree(&mut ChaCha8Rng::seed_from_u64(seed), 3);
        let read = parse(&tree.to_string()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(read.to_json(), tree.to_json(), "seed {seed}");
    }
}

#[test]
fn any_text_gives_a_tree_or_an_error_with_a_line_and_a_hint() {
    for seed in 0..10_000 {
        if let Err(error) = parse(&text(&mut ChaCha8Rng::seed_from_u64(seed), 14)) {
            assert!(error.to_string().starts_with("test.yaml:"), "seed {seed}: {error}");
            assert!(error.hint().is_some(), "seed {seed}: {error}");
        }
    }
}

#[test]
fn a_printed_path_reads_back_the_same() {
    for seed in 0..10_000 {
        let text = text(&mut ChaCha8Rng::seed_from_u64(seed), 8).replace(['"', '\''], "");
        if let Ok(path) = text.parse::<Path>() {
            assert_eq!(path.to_string().parse::<Path>().unwrap(), path, "seed {seed}");
        }
    }
}
