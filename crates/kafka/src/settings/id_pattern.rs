//! Ids with placeholders, such as `orders-${POD_NAME}`.

use rollcast_rollout::{NativeReader, Problem};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct IdPattern(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    PodName,
    /// New for each pod.
    PodUid,
    /// New for each process.
    Random,
}

impl IdPattern {
    /// A placeholder of unknown meaning is an error if `strict`, and else plain text.
    pub(super) fn read(
        reader: &mut NativeReader<'_>,
        name: &'static str,
        strict: bool,
    ) -> Result<Option<Self>, Problem> {
        let Some(text) = reader.text(name) else { return Ok(None) };
        let (mut rest, mut pieces) = (text, Vec::new());
        while let Some((before, placeholder, after)) = split_at_placeholder(rest) {
            let piece = match meaning(placeholder) {
                Some(piece) => piece,
                None if !strict => Piece::Text(placeholder.into()),
                None => {
                    let problem = reader
                        .problem(name, format!("the meaning of `${{{placeholder}}}` is unknown"));
                    return Err(
                        problem.hint("use ${POD_NAME}, ${POD_UID}, ${POD_IP} or ${random.uuid}")
                    );
                }
            };
            pieces.extend([Piece::Text(before.into()), piece]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Some(Self(pieces)))
    }

    /// Whether a restarted pod of the same name gets the same id.
    pub(crate) fn follows_name(&self) -> bool {
        !self.0.contains(&Piece::PodUid) && !self.0.contains(&Piece::Random)
    }

    /// Whether every process gets the same id.
    pub(crate) fn is_constant(&self) -> bool {
        self.0.iter().all(|piece| matches!(piece, Piece::Text(_)))
    }

    /// The id without its placeholders, or a plain one if that leaves nothing.
    pub(crate) fn fixed_part(&self) -> String {
        let texts =
            self.0.iter().map(|piece| if let Piece::Text(text) = piece { text } else { "" });
        let whole: String = texts.collect();
        Some(whole.trim_matches(['-', '_', '.']))
            .filter(|id| !id.is_empty())
            .unwrap_or("consumers")
            .into()
    }

    /// A character that Kafka does not allow in a name.
    pub(super) fn odd_character(&self) -> Option<char> {
        let is_odd = |letter: &char| !letter.is_ascii_alphanumeric() && !"._-".contains(*letter);
        self.0.iter().find_map(|piece| match piece {
            Piece::Text(text) => text.chars().find(is_odd),
            _ => None,
        })
    }

    /// The id that a process has.
    pub(crate) fn fill(&self, pod_name: &str, pod_uid: u64, random: u64) -> String {
        let mut id = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => id += text,
                Piece::PodName => id += pod_name,
                Piece::PodUid => id += &format!("{pod_uid:016x}"),
                Piece::Random => id += &format!("{random:016x}"),
            }
        }
        id
    }
}

/// The text before, in and after the first placeholder: a property, a Kubernetes variable or one
/// of Spring's expressions.
fn split_at_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    let brackets = [("${", '}'), ("$(", ')'), ("#{", '}')];
    let starts = brackets.iter().filter_map(|&(open, close)| Some((text.find(open)?, close)));
    let (start, close) = starts.min()?;
    let inside = &text[start + 2..];
    let (placeholder, after) = inside.split_once(close).unwrap_or((inside, ""));
    Some((&text[..start], placeholder, after))
}

fn meaning(placeholder: &str) -> Option<Piece> {
    let variable = placeholder.split(':').next().unwrap_or_default();
    let letters = variable.to_lowercase().replace(['_', '.', '-'], "");
    if ["podname", "hostname", "metadataname"].iter().any(|name| letters.ends_with(name)) {
        Some(Piece::PodName)
    } else if letters.starts_with("random")
        || letters.ends_with("uuid")
        || letters.contains("randomuuid")
    {
        Some(Piece::Random)
    } else {
        (letters.ends_with("poduid") || letters.ends_with("podip")).then_some(Piece::PodUid)
    }
}
