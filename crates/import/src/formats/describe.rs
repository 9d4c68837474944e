//! The tables of `kafka-consumer-groups --describe`, with or without `--members`.

use std::sync::Arc;

use rollcast_document::limits::check_listed;
use rollcast_document::{Diagnostic, Origin, Source};

use crate::numbered_lines;

/// The rows under one header.
pub(crate) struct Table<'a> {
    pub(crate) origin: Origin,
    pub(crate) rows: Vec<Row<'a>>,
}

/// A partition, a member, or a partition with its member.
pub(crate) struct Row<'a> {
    pub(crate) line: usize,
    /// The old layout has no such column.
    pub(crate) group: Option<&'a str>,
    pub(crate) partition: Option<Partition<'a>>,
    pub(crate) member: Option<Member<'a>>,
    /// What `--members --verbose` lists: `a(0,1), b(2)`.
    pub(crate) assignment: Vec<(&'a str, u32)>,
}

pub(crate) struct Partition<'a> {
    pub(crate) topic: &'a str,
    pub(crate) number: u32,
    pub(crate) end_offset: Option<u64>,
    pub(crate) lag: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) id: &'a str,
    pub(crate) host: &'a str,
    pub(crate) client_id: &'a str,
}

fn is_header(line: &str) -> bool {
    let has = |column: &str| line.split_whitespace().any(|word| word == column);
    let starts_well =
        ["GROUP", "TOPIC", "CONSUMER-ID"].iter().any(|c| line.trim_start().starts_with(c));
    starts_well && (has("LOG-END-OFFSET") && has("PARTITION") || has("#PARTITIONS"))
}

pub(crate) fn is_describe(text: &str) -> bool {
    text.lines().take(1_000).any(is_header)
}

pub(crate) fn parse(source: &Arc<Source>) -> Result<Vec<Table<'_>>, Diagnostic> {
    let mut lines = source.text().lines();
    while lines.clone().next().is_some() {
        let rows = lines.by_ref().take_while(|line| !is_header(line));
        check_listed(source, "rows in one table", rows.filter(|line| !line.is_empty()))?;
    }
    let mut tables: Vec<Table<'_>> = Vec::new();
    let mut columns: Vec<&str> = Vec::new();
    for (number, line) in numbered_lines(source) {
        if is_header(line) {
            columns = line.split_whitespace().take(32).collect();
            tables.push(Table { origin: Origin::new(source, number, 0), rows: Vec::new() });
        } else if let Some(table) = tables.last_mut() {
            let cells = Cells { columns: &columns, values: line.split_whitespace().collect() };
            if cells.is_cut_short() {
                return Err(Diagnostic::new("this row has fewer cells than its header")
                    .at(&Origin::new(source, number, 0))
                    .with_hint("save the command's output with `>`, so that no line is wrapped"));
            }
            table.rows.extend(cells.row(number, line));
        }
    }
    match tables.first() {
        Some(first) if tables.iter().all(|table| table.rows.is_empty()) => {
            let error = Diagnostic::new("no row follows this header").at(&first.origin);
            Err(error.with_hint("save the command's whole output, with `>`"))
        }
        _ => Ok(tables),
    }
}

struct Cells<'a, 'c> {
    columns: &'c [&'c str],
    values: Vec<&'a str>,
}

impl<'a> Cells<'a, '_> {
    fn get(&self, column: &str) -> Option<&'a str> {
        let place = self.columns.iter().position(|name| *name == column)?;
        self.values.get(place).copied().filter(|value| *value != "-")
    }

    fn number<T: std::str::FromStr>(&self, column: &str) -> Option<T> {
        self.get(column)?.parse().ok()
    }

    fn is_cut_short(&self) -> bool {
        let needed = self.columns.iter().position(|name| *name == "HOST").map_or(0, |at| at + 1);
        self.partition().is_some() && self.values.len() < needed
    }

    fn partition(&self) -> Option<Partition<'a>> {
        // A line of prose, such as a date, can have a number under PARTITION, but hardly two.
        let end_offset = match self.get("LOG-END-OFFSET") {
            Some(offset) => Some(offset.parse().ok()?),
            None => None,
        };
        let (topic, number) = (self.get("TOPIC")?, self.number("PARTITION")?);
        Some(Partition { topic, number, end_offset, lag: self.number("LAG").unwrap_or(0) })
    }

    fn member(&self) -> Option<Member<'a>> {
        let client_id = self.get("CLIENT-ID").unwrap_or_default();
        Some(Member { id: self.get("CONSUMER-ID")?, host: self.get("HOST")?, client_id })
    }

    /// `None` for the tool's own remarks and a shell's prompts.
    fn row(&self, number: usize, line: &'a str) -> Option<Row<'a>> {
        let mut row = Row {
            line: number,
            group: self.get("GROUP"),
            partition: None,
            member: None,
            assignment: Vec::new(),
        };
        if self.columns.contains(&"#PARTITIONS") {
            row.member = Some(self.member_row()?);
            row.assignment = assignment(line);
        } else {
            (row.partition, row.member) = (Some(self.partition()?), self.member());
        }
        Some(row)
    }

    /// The instance id's column is blank for a dynamic member, so cells count from the host.
    fn member_row(&self) -> Option<Member<'a>> {
        let host = self.values.iter().position(|value| value.contains('/'));
        let host = host.or_else(|| self.columns.iter().position(|name| *name == "HOST"))?;
        self.values.get(host + 2)?.parse::<u32>().ok()?;
        let id = self.get("CONSUMER-ID")?;
        Some(Member { id, host: self.values[host], client_id: self.values[host + 1] })
    }
}

/// Reads `a(0,1), b(2)`, and `a:0,1;b:2` as Kafka 4 prints it.
fn assignment(line: &str) -> Vec<(&str, u32)> {
    let lists = line.split([' ', '\t', ';', ')']).filter_map(|word| word.split_once(['(', ':']));
    let lists = lists.filter(|(topic, _)| !topic.contains('/'));
    lists
        .flat_map(|(topic, numbers)| {
            numbers.split(',').filter_map(move |n| Some((topic.trim_matches(','), n.parse().ok()?)))
        })
        .collect()
}
