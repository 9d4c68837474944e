//! A seed must mean the same on every platform and after every upgrade of a dependency. If one of
//! these values changes, so does every saved result.

use rollcast_engine::{Draw, Draws, Span, Timing, stable_hash};

fn draws() -> [Draw; 3] {
    [(1, 0, "startup", 0, 0), (1, 17, "startup", 3, 1), (u64::MAX, 9_999, "kafka", u64::MAX, 7)]
        .map(|(seed, run, purpose, key, count)| {
            Draws::new(seed, run).stream(purpose).at(key, count)
        })
}

#[test]
fn names_hash_to_the_published_fnv_1a_values() {
    assert_eq!(stable_hash(b""), 0xcbf2_9ce4_8422_2325);
    assert_eq!(stable_hash(b"foobar"), 0x8594_4171_f739_67e8);
}

#[test]
fn draws_keep_their_values() {
    assert_eq!(
        draws().map(Draw::bits),
        [5329717570230114681, 3319066423615531184, 5015478776354266521]
    );
    assert_eq!(
        draws().map(|draw| draw.fork(2).bits()),
        [7689087646600508374, 9780155712524614168, 13809269407536413234]
    );
    assert_eq!(draws().map(|draw| draw.below(1_000)), [288, 179, 271]);
    assert_eq!(
        draws().map(Draw::unit),
        [0.2889245684188827, 0.1799269513553826, 0.2718896492689117]
    );
    assert_eq!(
        draws().map(Draw::normal),
        [0.8870001560708207, 1.6120153547904443, -0.4989381141180531]
    );
}

#[test]
fn timings_keep_their_values() {
    let micros = |json| {
        let timing: Timing = serde_json::from_str(json).unwrap();
        draws().map(|draw| timing.sample(draw)).map(Span::as_micros)
    };
    assert_eq!(micros(r#"{"min": "1s", "max": "3s"}"#), [1577849, 1359853, 1543779]);
    assert_eq!(micros(r#"{"median": "25s", "p99": "45s"}"#), [31280338, 37568866, 22038956]);
    assert_eq!(micros(r#"{"samples": ["7ms", "1ms", "2ms", "4ms"]}"#), [2000, 1000, 2000]);
}
