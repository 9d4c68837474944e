//! Ids with placeholders, such as `orders-${POD_NAME}`.

use rollcast_rollout::{NativeReader, Problem};

#[derive(Debug)]
pub(crate) struct IdPattern(Vec<Piece>);

#[derive(Debug, PartialEq, Eq)]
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
        let text = text.replace("$(", "${").replace(')', "}");
        let mut rest = text.as_str();
        let mut pieces = Vec::new();
        while let Some((before, after)) = rest.split_once("${") {
            let (placeholder, after) = after.split_once('}').unwrap_or((after, ""));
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

    /// The id of one of a pod's members. Like Spring, it ends in the member's number.
    pub(crate) fn fill(&self, pod_name: &str, pod_uid: u64, random: u64, member: u32) -> String {
        let mut id = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => id += text,
                Piece::PodName => id += pod_name,
                Piece::PodUid => id += &format!("{pod_uid:016x}"),
                Piece::Random => id += &format!("{random:016x}"),
            }
        }
        format!("{id}-{member}")
    }
}

fn meaning(placeholder: &str) -> Option<Piece> {
    let variable = placeholder.split(':').next().unwrap_or_default();
    let letters = variable.to_lowercase().replace(['_', '.', '-'], "");
    if ["podname", "hostname", "metadataname"].iter().any(|name| letters.ends_with(name)) {
        Some(Piece::PodName)
    } else if letters.starts_with("random") || letters.ends_with("uuid") {
        Some(Piece::Random)
    } else {
        (letters.ends_with("poduid") || letters.ends_with("podip")).then_some(Piece::PodUid)
    }
}
