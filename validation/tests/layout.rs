//! Rules about which source may name which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rollcast_validation::repository;

type Names = Vec<String>;

/// Each module under `folder` with its tokens, but for tests and binaries.
fn modules(folder: &Path) -> BTreeMap<Names, Vec<TokenTree>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        if ["tests", "bin", "manual"].contains(&&*name) {
            continue;
        }
        if path.is_dir() {
            let within = |(inner, tokens)| ([vec![name.clone()], inner].concat(), tokens);
            all.extend(modules(&path).into_iter().map(within));
        } else if path.extension().is_some_and(|kind| kind == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split_once("mod tests {").map_or(&*text, |(code, _)| code);
            let own = if ["mod", "lib", "main"].contains(&&*name) { vec![] } else { vec![name] };
            all.insert(own, code.parse::<TokenStream>().unwrap().into_iter().collect());
        }
    }
    all
}

/// Every `a::b` among `tokens`, with the braces of a `use` spelt out.
fn paths(tokens: &[TokenTree], prefix: &[String]) -> Vec<Names> {
    let is = |at: usize, mark| matches!(tokens.get(at), Some(TokenTree::Punct(p)) if p.as_char() == mark);
    let (mut found, mut path) = (Vec::new(), prefix.to_vec());
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Punct(_) if is(at, ':') => continue,
            TokenTree::Ident(_) if at > 0 && is(at - 1, '$') => path.push("$".into()),
            TokenTree::Ident(name) => path.push(name.to_string()),
            // `pub(in crate::a)` imports nothing.
            TokenTree::Group(group) if group.to_string().starts_with("(in ") => {}
            TokenTree::Group(group) => {
                let outer = if group.delimiter() == Delimiter::Brace { &path[..] } else { &[] };
                found.extend(paths(&Vec::from_iter(group.stream()), outer));
                path.clear();
            }
            _ => {}
        }
        if !(is(at + 1, ':') && is(at + 2, ':')) {
            let whole = std::mem::replace(&mut path, prefix.to_vec());
            found.extend((whole.len() > 1 && whole != prefix).then_some(whole));
        }
    }
    found
}

/// The modules that each module names.
fn imports(folder: &Path) -> BTreeMap<Names, BTreeSet<Names>> {
    let all = modules(folder);
    let target = |from: &Names, path: Names| {
        let mut at = from.clone();
        for name in path {
            let inner = [at.clone(), vec![name.clone()]].concat();
            match &*name {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if all.contains_key(&inner) => at = inner,
                _ => break,
            }
        }
        (at != *from).then_some(at)
    };
    let of = |(from, tokens): (&Names, &Vec<TokenTree>)| {
        (from.clone(), paths(tokens, &[]).into_iter().filter_map(|to| target(from, to)).collect())
    };
    all.iter().map(of).collect()
}

#[test]
fn no_file_imports_itself_by_way_of_others() {
    let crates = fs::read_dir(repository("crates")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["crates/rollcast/src/bin/rollcast", "validation/src"].map(repository);
    for folder in crates.map(|folder| folder.join("src")).chain(others) {
        let mut left = imports(&folder);
        assert!(left.values().any(|named| !named.is_empty()), "{folder:?} imports nothing");
        // What names nothing, or is named by nothing, is on no cycle.
        let is_at_an_end = |left: &BTreeMap<Names, BTreeSet<Names>>, module: &Names| {
            !left[module].iter().any(|to| left.contains_key(to))
                || !left.values().any(|named| named.contains(module))
        };
        while let Some(end) = left.keys().find(|module| is_at_an_end(&left, module)).cloned() {
            left.remove(&end);
        }
        assert!(left.is_empty(), "a cycle in {folder:?}; import from the defining file: {left:?}");
    }
}

#[test]
fn the_command_and_its_server_use_the_library_and_nothing_behind_it() {
    let binary = modules(&repository("crates/rollcast/src/bin/rollcast"));
    let crates: BTreeSet<String> =
        binary.values().flat_map(|code| paths(code, &[])).map(|path| path[0].clone()).collect();
    let ours: Vec<_> = crates.iter().filter(|name| name.starts_with("rollcast")).collect();
    assert_eq!(ours, ["rollcast"]);
}

#[test]
fn the_shared_crates_name_no_system() {
    /// Names and strings, without the attributes that hold documentation.
    fn words(tokens: Vec<TokenTree>) -> Vec<String> {
        let of = |token| match token {
            TokenTree::Group(group) if group.to_string().starts_with("[doc") => Vec::new(),
            TokenTree::Group(group) => words(group.stream().into_iter().collect()),
            other => vec![other.to_string().to_lowercase()],
        };
        tokens.into_iter().flat_map(of).collect()
    }
    let systems = ["pulsar", "kafka", "zookeeper", "bookie", "strimzi"];
    for shared in ["engine", "kube", "rollout", "study"] {
        for (module, code) in modules(&repository(&format!("crates/{shared}/src"))) {
            let mut named = words(code);
            named.retain(|word| systems.iter().any(|system| word.contains(system)));
            assert!(named.is_empty(), "{shared} {module:?} names {named:?}");
        }
    }
}
