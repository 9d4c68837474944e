/// The candidate that `word` is most likely a slip for, if any is near enough.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = squash(word);
    let tolerated = (word.len() / 3).clamp(1, 4);
    let distance = |candidate: &str| {
        let candidate = squash(candidate);
        let gap = word.len().abs_diff(candidate.len());
        let edits = (gap <= tolerated).then(|| strsim::osa_distance(&word, &candidate));
        let is_part = word.len().min(candidate.len()) >= 5
            && (candidate.contains(&word) || word.contains(&candidate));
        edits.filter(|edits| *edits <= tolerated).or(is_part.then_some(tolerated + gap))
    };
    let scored = candidates.into_iter().filter_map(|name| Some((distance(name)?, name)));
    scored.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// The key among `keys` that `key` misses by a letter or two. It is stricter than [`closest`], for
/// files in which most other keys are real ones too.
pub fn slip_for<'a>(key: &str, keys: &[&'a str]) -> Option<&'a str> {
    let is_near = |known: &&str| {
        known.len().abs_diff(key.len()) <= 2
            && strsim::osa_distance(&known.to_lowercase(), &key.to_lowercase()) <= 2
    };
    keys.iter().copied().find(is_near).filter(|_| !keys.contains(&key))
}

/// A hint for a `word` that is none of `candidates`: the nearest of them, or else a list.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match closest(word, candidates.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if candidates.is_empty() => "there is none to choose from; remove it".into(),
        None => {
            let more = if candidates.len() > LISTED { ", …" } else { "" };
            format!("use one of: {}{more}", candidates[..candidates.len().min(LISTED)].join(", "))
        }
    }
}

/// Without letter case and word separators: `On_Delete` is `ondelete`.
pub fn squash(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}
