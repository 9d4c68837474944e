use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{assert_values, import, refusal};

#[test]
fn a_sheet_lists_bundles_or_partitions() {
    assert_values(
        &import(&["sheets/bundles.csv"]),
        "pulsar.namespaces = [{name: maps/tiles, bundles: [\
         {range: 0x00000000_0x40000000, owner: broker-1, topics: 12, msg_rate: 1250.5}, \
         {range: 0x40000000_0x80000000, owner: broker-0, topics: 3, msg_rate: 80.25}, \
         {range: 0x80000000_0xffffffff, owner: broker-0, topics: 1, msg_rate: 12000}]}]",
    );
    assert_values(
        &import(&["sheets/partitions.csv"]),
        "kafka.topics = [{name: letters, partitions: 2, msg_rate: 1330.75, partition_rates: [1250.5, 80.25]}, \
         {name: parcels, partitions: 1, msg_rate: 12000}]",
    );
}

#[test]
fn any_spreadsheets_way_of_saving_gives_the_same_rate() {
    for seed in 0..300 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |choices: &[&'static str]| choices[rng.random_range(0..choices.len())];
        let (mark, end) = (pick(&[",", ";", "\t"]), pick(&["\n", "\r\n"]));
        let rate = pick(&[
            "1234.5",
            "\"1,234.50\"",
            "\"1.234,5\"",
            "\"1 234,5\"",
            " 1.2345E+03 ",
            "1234.5 msg/s",
        ]);
        let lines = [
            pick(&["", "sep=|", "Traffic in May|"]).to_owned(),
            format!(
                "Topic|{}|{}|Notes",
                pick(&["partition", "PARTITION "]),
                pick(&["msg_rate", "Msg Rate (msg/s)", "Messages In/sec"])
            ),
            pick(&["", "|||", "name|number|msg/s|"]).to_owned(),
            format!("letters|0|{rate}|\"busy| \"\"very\"\"\""),
            pick(&["", "Total||1234.5|", "Total|0|1234.5|", "Exported by the dashboard"])
                .to_owned(),
        ];
        let text = lines.join(end).replace('|', mark);
        assert_values(
            &import(&[&text]),
            "kafka.topics = [{name: letters, partitions: 1, msg_rate: 1234.5}]",
        );
    }
}

#[test]
fn doubtful_rows_are_refused_with_their_line() {
    for (rows, cause) in [
        ("a;0;1.234", "ambiguous"),
        ("a;0;fast", "not a number"),
        ("a;0;1;5", "more cells"),
        ("a;1;5", "listed twice"),
        ("**a**;0;5", "no topic of this name"),
        ("a;4000000000;5", "past the limit"),
    ] {
        let refusal = refusal(&[&format!("topic;partition;msg_rate\r\na;1;7\r\n\r\n{rows}")]);
        assert!(refusal.starts_with("typed:4") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn too_many_rows_are_refused_before_any_is_read() {
    let refusal = refusal(&[&format!("topic,partition,msg_rate\n{}", "a,0,x\n".repeat(2_000_001))]);
    assert!(refusal.contains("more rows than the limit"), "{refusal}");
}
