//! A document as text of at most 100 columns.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use crate::document::{Block, Document, Table, Tone, Toned};

const WIDTH: usize = 100;
const INDENT: &str = "  ";
const GAP: &str = "  ";
/// A space at which no line breaks.
const GLUE: char = '\u{a0}';
const BOLD: Style = Style::new().bold();

impl Document {
    /// The text for a terminal, with ANSI colours if `colour`.
    pub fn terminal(&self, colour: bool) -> String {
        let mut screen = Screen { text: String::new(), colour };
        let mut after_heading = true;
        for block in &self.blocks {
            if !after_heading {
                screen.text.push('\n');
            }
            screen.block(block);
            after_heading = matches!(block, Block::Heading(_));
        }
        screen.text
    }
}

struct Screen {
    text: String,
    colour: bool,
}

impl Screen {
    fn block(&mut self, block: &Block) {
        match block {
            Block::Title { name, method } => {
                self.paragraph(name, BOLD, "");
                self.paragraph(method, style(Tone::Quiet), "");
            }
            Block::Verdict(verdict) => {
                self.paragraph(&verdict.text, style(verdict.tone).bold(), "")
            }
            Block::Heading(text) => self.paragraph(text, BOLD, ""),
            Block::Text(text) => self.paragraph(&text.text, style(text.tone), INDENT),
            Block::Item { number, text, details } => {
                let lead = format!("{INDENT}{number}. ");
                self.paragraph(text, Style::new(), &lead);
                for detail in details {
                    self.paragraph(&detail.text, style(detail.tone), &" ".repeat(lead.len()));
                }
            }
            Block::Table(table) => self.table(table),
            Block::Code(code) => {
                code.lines().for_each(|line| self.line(&format!("{INDENT}{INDENT}{line}")));
            }
        }
    }

    fn paragraph(&mut self, text: &str, style: Style, lead: &str) {
        let hanging = " ".repeat(lead.len());
        let options = unhyphenated(WIDTH).initial_indent(lead).subsequent_indent(&hanging);
        for line in textwrap::wrap(&glue(text), options) {
            self.line(&self.paint(&line.replace(GLUE, " "), style));
        }
    }

    fn table(&mut self, table: &Table) {
        let widths = column_widths(table);
        let titles = table.columns.iter().map(|column| Tone::Quiet.of(&column.title));
        self.row(table, &widths, &titles.collect::<Vec<_>>(), true);
        let rules = widths.iter().map(|width| Tone::Quiet.of("─".repeat(*width)));
        self.row(table, &widths, &rules.collect::<Vec<_>>(), false);
        for row in &table.rows {
            self.row(table, &widths, row, false);
        }
    }

    fn row(&mut self, table: &Table, widths: &[usize], cells: &[Toned], sink: bool) {
        let wrap = |(cell, &width)| wrap_cell(cell, width);
        let wrapped: Vec<Vec<String>> = cells.iter().zip(widths).map(wrap).collect();
        let height = wrapped.iter().map(Vec::len).max().unwrap_or(0);
        for line in 0..height {
            let part = |(index, lines): (usize, &Vec<String>)| {
                let blank_above = if sink { height - lines.len() } else { 0 };
                let text = line.checked_sub(blank_above).and_then(|line| lines.get(line));
                let text = text.map_or("", String::as_str);
                let padding = " ".repeat(widths[index].saturating_sub(display_width(text)));
                let text = self.paint(text, style(cells[index].tone));
                if table.columns[index].figures { padding + &text } else { text + &padding }
            };
            let parts: Vec<String> = wrapped.iter().enumerate().map(part).collect();
            self.line(&format!("{INDENT}{}", parts.join(GAP)));
        }
    }

    fn paint(&self, text: &str, style: Style) -> String {
        if self.colour && !text.is_empty() {
            format!("{style}{text}{style:#}")
        } else {
            text.into()
        }
    }

    fn line(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }
}

/// Keeps a unit on the line of its number, and a flag on the line of its value.
fn glue(text: &str) -> String {
    let mut glued = String::new();
    for word in text.split(' ') {
        let is_unit =
            matches!(word.trim_end_matches([',', '.', ';', ':', ')']), "ms" | "s" | "min" | "h");
        if !glued.is_empty() {
            glued.push(if is_unit || glued.ends_with("--set") { GLUE } else { ' ' });
        }
        glued.push_str(word);
    }
    glued
}

/// A path or a flag that is split at its hyphen cannot be copied.
fn unhyphenated<'a>(width: usize) -> Options<'a> {
    Options::new(width).word_splitter(WordSplitter::NoHyphenation)
}

fn wrap_cell(cell: &Toned, width: usize) -> Vec<String> {
    textwrap::wrap(&cell.text, unhyphenated(width)).into_iter().map(String::from).collect()
}

/// Titles wrap to the width of their cells; then the widest column gives way until all fit.
fn column_widths(table: &Table) -> Vec<usize> {
    let natural = |index: usize| {
        let column = &table.columns[index];
        let cells = table.rows.iter().map(|row| display_width(&row[index].text));
        let title = column.title.split(' ').map(display_width).max().unwrap_or(1);
        let on_two_lines = |width: &usize| textwrap::wrap(&column.title, *width).len() <= 2;
        let title = if column.figures {
            (title..WIDTH).find(on_two_lines).unwrap_or(title)
        } else {
            display_width(&column.title)
        };
        cells.fold(title, usize::max).min(WIDTH)
    };
    let mut widths: Vec<usize> = (0..table.columns.len()).map(natural).collect();
    let room = WIDTH.saturating_sub(INDENT.len() + GAP.len() * (widths.len() - 1));
    while widths.iter().sum::<usize>() > room.max(widths.len()) {
        *widths.iter_mut().max().expect("a table has columns") -= 1;
    }
    widths
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Good => AnsiColor::Cyan.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Quiet => Style::new().dimmed(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(table: Table) -> String {
        let mut document = Document::default();
        document.table(table);
        document.terminal(false)
    }

    #[test]
    fn wide_letters_keep_columns_in_line() {
        let table = Table::default().words("name", ["주문", "abcd"]).figures("n", ["1", "22"]);
        assert_eq!(render(table), "  name   n\n  ────  ──\n  주문   1\n  abcd  22\n");
    }

    #[test]
    fn long_names_wrap_within_100_columns_and_cannot_steer_the_terminal() {
        let name = format!("\x1b[2J{}", "x".repeat(300));
        let text = render(Table::default().words("name", [name]).figures("n", ["12.5 s"]));

        assert!(text.lines().all(|line| display_width(line) <= 100), "{text}");
        assert!(text.contains("12.5 s") && !text.contains('\x1b'));
    }
}
