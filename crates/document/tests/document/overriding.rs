use rollcast_document::{Diagnostic, Layout, Override};

use crate::{assert_says, parse};

const LAYOUT: Layout =
    Layout { native_maps: &[&["kafka", "consumer"]], override_maps: &[&["pods", "*"]] };

fn set(text: &str, change: &str) -> Result<String, Diagnostic> {
    let mut root = parse(text)?;
    LAYOUT.normalize(&mut root)?;
    LAYOUT.apply(&mut root, &Override::parse(change)?)?;
    Ok(root.to_string())
}

#[test]
fn a_value_replaces_what_is_there_and_makes_its_own_parents() {
    assert_eq!(set("a: {b: {c: 1}}", "a.b={d: 2}").unwrap(), "{a: {b: {d: 2}}}");
    assert_eq!(set("a: 1s", "a.b.c=2").unwrap(), "{a: {b: {c: 2}}}");
}

#[test]
fn under_native_settings_the_rest_of_the_path_is_one_name() {
    let nested = "kafka: {consumer: {session: {timeout.ms: 1}}}";
    for change in ["kafka.consumer.session.timeout.ms=2", "kafka.consumer.session={timeout.ms: 2}"]
    {
        assert_eq!(set(nested, change).unwrap(), "{kafka: {consumer: {session.timeout.ms: 2}}}");
    }
    let twice = set("kafka: {consumer: {a.b: 1, a: {b: 2}}}", "x=1").unwrap_err();
    assert_says(&twice, &["`a.b` is given twice"]);
}

#[test]
fn items_go_by_name_place_or_star() {
    let list = "t: [{name: a.b, n: 1}, {name: c, n: 1}]";
    assert_eq!(set(list, "t[a.b].n=2").unwrap(), "{t: [{name: a.b, n: 2}, {name: c, n: 1}]}");
    assert_eq!(set(list, "t[1].n=2").unwrap(), "{t: [{name: a.b, n: 1}, {name: c, n: 2}]}");
    assert_eq!(set(list, "t[*].n=2").unwrap(), "{t: [{name: a.b, n: 2}, {name: c, n: 2}]}");
    assert_eq!(set(list, "t[c]=null").unwrap(), "{t: [{name: a.b, n: 1}]}");
    assert_says(&set(list, "t[a.c].n=2").unwrap_err(), &["--set t[a.c].n=2", "mean `a.b`"]);
    assert_says(&set(list, "t.n=2").unwrap_err(), &["is a list", "t[*]"]);
}

#[test]
fn null_takes_back_an_override_or_else_becomes_one() {
    assert_eq!(set("pods: {p: {a.b: 1}}", "pods.p.a.b=null").unwrap(), "{pods: {p: {}}}");
    assert_eq!(set("pods: {p: {}}", "pods.p.a.b=null").unwrap(), "{pods: {p: {a.b: null}}}");
}

#[test]
fn malformed_overrides_name_their_fault() {
    for (change, fault) in
        [("a", "PATH=VALUE"), ("a..b=1", "empty key"), ("a[b=1", "lacks `]`"), ("a=", "missing")]
    {
        assert_says(&Override::parse(change).unwrap_err(), &[fault]);
    }
}
