use rollcast_document::Diagnostic;
use serde::Deserialize;

use crate::{assert_says, parse};

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Block {
    brokers: u32,
    rate: f64,
    release: String,
    enabled: bool,
    strategy: Strategy,
    children: Vec<Block>,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Strategy {
    #[default]
    RollingUpdate,
    OnDelete,
    Sleep(u8),
}

fn read(text: &str) -> Result<Block, Diagnostic> {
    parse(text)?.read("top")
}

#[test]
fn the_wanted_type_decides_what_a_scalar_is() {
    let block =
        read("{brokers: '1e2', rate: 1_000.5, release: 2.10, enabled: 'Yes', strategy: OnDelete}");
    let (release, strategy) = ("2.10".into(), Strategy::OnDelete);
    let expected =
        Block { brokers: 100, rate: 1000.5, release, enabled: true, strategy, children: vec![] };
    assert_eq!(block.unwrap(), expected);
    assert_eq!(read("strategy: {sleep: 3}").unwrap().strategy, Strategy::Sleep(3));
}

#[test]
fn unset_keys_take_their_defaults() {
    assert_eq!(read("brokers: null\nchildren:\nstrategy: ~").unwrap(), Block::default());
}

#[test]
fn faults_have_a_line_a_path_and_a_hint() {
    for (line, parts) in [
        ("borkers: 1", ["unknown key `borkers`", "did you mean `brokers`?"]),
        ("borkers: null", ["unknown key `borkers`", "did you mean `brokers`?"]),
        ("strategy: on-delte", ["top.strategy", "did you mean `on-delete`?"]),
        ("children: [{}, {brokers: -1}]", ["top.children[1].brokers", "0 or more"]),
        ("children: [{rate: 1,000}]", ["`000`", "a comma ends a value"]),
        ("brokers: 1.5", ["top.brokers", "a whole number"]),
        ("rate: .nan", ["top.rate", "a finite number"]),
        ("rate: 1,5", ["ambiguous", "0.5"]),
    ] {
        let error = read(&format!("release: x\n{line}")).unwrap_err();
        assert_says(&error, &["test.yaml:2", line]);
        assert_says(&error, &parts);
    }
}
