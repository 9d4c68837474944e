//! The edited lines of a user's files that change no setting of a model.

use std::collections::BTreeMap;

use rollcast_document::{Node, Source};

use super::edits::Edit;

/// An edit that the forecast cannot see. Its value is left out, as it may be a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmodelled {
    /// The file and line.
    pub place: String,
    /// The key, after the one that it stands under.
    pub key: String,
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    /// The lines that it is indented under, outermost first.
    parents: Vec<(usize, &'a str)>,
    /// The kind and name of the manifest that it belongs to.
    object: Vec<&'a str>,
}

pub(super) fn unmodelled(old: &Source, new: &Source, edits: &[&Edit]) -> Vec<Unmodelled> {
    if old.text() == new.text() {
        return Vec::new();
    }
    let (before, after) = (lines(old.text()), lines(new.text()));
    let mut found: Vec<Unmodelled> = Vec::new();
    for (source, own, other, is_new) in
        [(new, &after, &before, true), (old, &before, &after, false)]
    {
        let mut modelled = Vec::new();
        for value in edits.iter().flat_map(|edit| if is_new { &edit.new } else { &edit.old }) {
            origins(value, source.name(), &mut modelled);
        }
        let is_modelled = |line: &Line| {
            // An environment variable's name stands on the line above its value.
            let own = [line.number, line.number + usize::from(line.text.starts_with("- name:"))];
            own.into_iter()
                .chain(line.parents.iter().map(|parent| parent.0))
                .any(|number| modelled.contains(&number))
        };
        for line in
            absent_from(other, own).filter(|line| !line.text.ends_with(':') && !is_modelled(line))
        {
            let key = line.key();
            if found.iter().all(|known| known.key != key) {
                found.push(Unmodelled { place: format!("{}:{}", source.name(), line.number), key });
            }
        }
    }
    found
}

fn origins(value: &Node, file: &str, lines: &mut Vec<usize>) {
    lines.extend(value.origin.line().filter(|_| value.origin.source().name() == file));
    let children = value.items().iter().chain(value.entries().iter().map(|entry| &entry.node));
    children.for_each(|child| origins(child, file, lines));
}

/// The lines of `own` that `other` lacks in the same place, whatever their order.
fn absent_from<'l, 'a>(
    other: &'l [Line<'a>],
    own: &'l [Line<'a>],
) -> impl Iterator<Item = &'l Line<'a>> {
    let identity = |line: &'l Line<'a>| {
        (&line.object, Vec::from_iter(line.parents.iter().map(|parent| label(parent.1))), line.text)
    };
    let mut left = BTreeMap::<_, usize>::new();
    other.iter().for_each(|line| *left.entry(identity(line)).or_default() += 1);
    own.iter().filter(move |line| {
        let count = left.get_mut(&identity(line)).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_none()
    })
}

/// All but blank lines and comments.
fn lines(text: &str) -> Vec<Line<'_>> {
    let numbered: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    let mut all = Vec::new();
    for document in numbered.split(|(_, line)| line.starts_with("---")) {
        let first = |is_wanted: fn(&str) -> bool| {
            document.iter().map(|line| line.1).find(|line| is_wanted(line))
        };
        let kind = first(|line| line.starts_with("kind:"));
        let name =
            kind.and(first(|line| line.starts_with("  name:") || line.starts_with("metadata: {")));
        let mut open: Vec<(usize, (usize, &str))> = Vec::new();
        for &(number, line) in document {
            let text = line.split(" #").next().unwrap_or_default().trim();
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            // A list may stand at the indentation of its key.
            let depth =
                2 * (line.len() - line.trim_start().len()) + usize::from(text.starts_with("- "));
            open.retain(|&(outer, _)| outer < depth);
            let parents = open.iter().map(|parent| parent.1).collect();
            all.push(Line {
                number,
                text,
                parents,
                object: kind.into_iter().chain(name).collect(),
            });
            open.push((depth, (number, text)));
            open.truncate(rollcast_document::limits::DEPTH);
        }
    }
    all
}

/// A line's key, or the name of the list item that it begins.
fn label(text: &str) -> Option<&str> {
    let (key, value) = text.trim_start_matches(['-', ' ', '{']).split_once([':', '='])?;
    let is_item = text.starts_with('-') && key == "name";
    let label = if is_item { value.split([',', '}']).next()? } else { key }
        .trim()
        .trim_matches(['"', '\'']);
    label
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        .then_some(label)
        .filter(|_| is_item || !text.starts_with("- ") || text.contains(": "))
}

impl Line<'_> {
    fn key(&self) -> String {
        let texts = self.parents.iter().map(|parent| parent.1).chain([self.text]);
        let labels: Vec<&str> = texts.filter_map(label).filter(|label| *label != "value").collect();
        labels[labels.len().saturating_sub(2)..].join(".")
    }
}
