//! Commands that can be pasted into a shell.

use rollcast_ledger::timeline::CommandLine;

use crate::document::printable;

/// `word` as a shell reads it back.
pub fn quote(word: &str) -> String {
    let word = printable(word);
    let safe = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@%+".contains(c);
    // shlex also quotes `=`, which is in nearly every flag and is harmless after the first word.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(safe) {
        return word;
    }
    shlex::try_quote(&word).expect("it holds no NUL").into_owned()
}

pub(crate) fn command_line(command: &CommandLine) -> String {
    command.words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}
