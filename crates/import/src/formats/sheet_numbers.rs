//! Numbers as spreadsheets write them, where `1.234` and `1,234` depend on the locale.

use rollcast_document::parse_number;

/// The decimal mark that `cell` proves, if it proves one.
pub(super) fn proven_mark(cell: &str) -> Option<char> {
    let readings = ['.', ','].map(|mark| read(cell, mark));
    match readings {
        [Some(_), None] => Some('.'),
        [None, Some(_)] => Some(','),
        _ => None,
    }
}

/// `cell` as a number whose decimal mark is `mark`, with any thousands in groups of three.
pub(super) fn read(cell: &str, mark: char) -> Option<f64> {
    if cell.bytes().all(|byte| byte.is_ascii_digit()) {
        return parse_number(cell);
    }
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let is_separator = |c: char| c.is_whitespace() || ".,'’_".contains(c);
    let groups: Vec<&str> = whole.split(is_separator).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    if groups.len() > 1 && !is_grouped {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    parse_number(&format!("{}{point}{fraction}", groups.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_proves_its_decimal_mark_unless_three_digits_follow_it() {
        for (cell, mark, value) in [
            ("1,234.5", Some('.'), 1234.5),
            ("1.234,5", Some(','), 1234.5),
            ("1\u{a0}234,5", Some(','), 1234.5),
            ("0,125", Some(','), 0.125),
            ("1.234.567", Some(','), 1_234_567.0),
            ("1,2E+04", Some(','), 12_000.0),
            ("1'234", None, 1234.0),
            ("1,234", None, 1234.0),
        ] {
            assert_eq!(proven_mark(cell), mark, "{cell}");
            assert_eq!(read(cell, mark.unwrap_or('.')), Some(value), "{cell}");
        }
    }
}
