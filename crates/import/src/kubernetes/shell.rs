//! What a container's shell commands mean for a stop. They are read, never quoted: they may hold tokens.

use rollcast_document::{Node, parse_number};

/// Whether the command is a shell that stays process 1, and so passes no SIGTERM on.
///
/// Shells replace themselves with a lone command, so only a longer script needs `exec`.
pub(super) fn swallows_sigterm(command: &[&str]) -> bool {
    let is_shell =
        |word: &str| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "ash" | "dash"));
    let [shell, options @ ..] = command else { return false };
    let script =
        options.iter().skip_while(|word| !(word.starts_with('-') && word.ends_with('c'))).nth(1);
    let Some(script) = script.filter(|_| is_shell(shell)) else { return false };
    let script =
        script.replace("\\\n", " ").replace("||", ";").replace("&&", ";").replace(">&", ">");
    let commands: Vec<&str> = script
        .split([';', '\n'])
        .map(str::trim)
        .filter(|command| !command.is_empty() && !command.starts_with('#'))
        .collect();
    let has = |word: &str| script.split([' ', '\t', '\n', ';']).any(|found| found == word);
    let is_piped = commands.last().is_some_and(|last| last.contains(['|', '&']));
    !has("trap") && (is_piped || commands.len() > 1 && !has("exec"))
}

/// What a preStop hook does.
#[derive(Debug, PartialEq)]
pub(super) enum Hook {
    Sleep(f64),
    ShutdownApi { unloads_per_second: f64, force: bool },
}

pub(super) fn read_hook(hook: &Node) -> Option<Hook> {
    if let Some(seconds) = hook.at("sleep.seconds") {
        return seconds.number().map(Hook::Sleep);
    }
    let script: Vec<&str> = hook.items_at("exec.command").iter().filter_map(Node::text).collect();
    let script = script.join(" ");
    let words: Vec<&str> = script
        .split(|c: char| c.is_whitespace() || ";&?=\"'".contains(c))
        .filter(|w| !w.is_empty())
        .collect();
    let after = |names: &'static [&str]| {
        words.windows(2).filter(|pair| names.contains(&pair[0])).map(|pair| pair[1])
    };
    let by_cli = after(&["brokers"]).any(|word| word == "shutdown");
    if by_cli || script.contains("/brokers/shutdown") {
        let caps = &["maxConcurrentUnloadPerSec", "--max-concurrent-unload-per-sec", "-m"];
        let cap = after(if by_cli { &caps[1..] } else { &caps[..1] }).find_map(parse_number);
        let force = match by_cli {
            true => words.iter().any(|word| matches!(*word, "-f" | "--forced-terminate-topic")),
            false => after(&["forcedTerminateTopic"]).all(|word| word != "false"),
        };
        return Some(Hook::ShutdownApi { unloads_per_second: cap.unwrap_or(0.0), force });
    }
    if words.iter().any(|word| matches!(*word, "while" | "until" | "for")) {
        return None;
    }
    let seconds = |word: &str| {
        parse_number(word).or(humantime::parse_duration(word).ok().map(|d| d.as_secs_f64()))
    };
    let sleeps = after(&["sleep", "/bin/sleep", "/usr/bin/sleep"]).map(seconds);
    sleeps.reduce(|sum, next| Some(sum? + next?)).flatten().map(Hook::Sleep)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shell_that_stays_process_one_swallows_sigterm() {
        for (script, swallows) in [
            ("java -jar app.jar 2>&1", false),
            ("setup.sh && exec java -jar app.jar", false),
            ("trap 'kill $p' TERM; java -jar app.jar & p=$!; wait", false),
            ("setup.sh; java -jar app.jar", true),
            ("exec java -jar app.jar | tee log", true),
        ] {
            assert_eq!(swallows_sigterm(&["/bin/sh", "-ec", script]), swallows, "{script}");
        }
        assert!(!swallows_sigterm(&["java", "-c", "a; b"]));
    }
}
