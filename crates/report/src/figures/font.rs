//! The font of a PNG. An SVG leaves the choice to its viewer.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use plotters::style::{FontStyle, register_font};

/// The family of every SVG, which plotters must know too, to measure its text.
static EMBEDDED: LazyLock<Font> = LazyLock::new(|| {
    Font::register("sans-serif", dejavu::sans::regular()).expect("the embedded font is valid")
});

/// The system's fonts that some figure needed.
static BORROWED: Mutex<Vec<Font>> = Mutex::new(Vec::new());

/// A font that plotters can draw with.
#[derive(Clone, Copy)]
pub(super) struct Font {
    pub(super) family: &'static str,
    file: &'static [u8],
}

impl Font {
    pub(super) fn embedded() -> Self {
        *EMBEDDED
    }

    /// The embedded font if it has all the `letters`, or else one of the system's that has. Fonts
    /// for Chinese, Japanese and Korean are too large to embed.
    pub(super) fn with(letters: &BTreeSet<char>) -> Option<Self> {
        if covers(EMBEDDED.file, letters) {
            return Some(*EMBEDDED);
        }
        let mut borrowed = BORROWED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(font) = borrowed.iter().find(|font| covers(font.file, letters)) {
            return Some(*font);
        }
        // plotters keeps its fonts for the life of the process.
        let file = system_font(letters)?.leak();
        let font = Self::register(format!("system-{}", borrowed.len()).leak(), file)?;
        borrowed.push(font);
        Some(font)
    }

    fn register(family: &'static str, file: &'static [u8]) -> Option<Self> {
        register_font(family, FontStyle::Normal, file).ok().map(|()| Self { family, file })
    }
}

fn covers(file: &[u8], letters: &BTreeSet<char>) -> bool {
    let face = ttf_parser::Face::parse(file, 0);
    face.is_ok_and(|face| letters.iter().all(|letter| face.glyph_index(*letter).is_some()))
}

/// The plainest face with all the `letters`. plotters reads only the first face of a file.
fn system_font(letters: &BTreeSet<char>) -> Option<Vec<u8>> {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    let mut faces: Vec<_> = fonts.faces().filter(|face| face.index == 0).collect();
    faces.sort_by_key(|face| {
        let name = &face.post_script_name;
        let is_sans = name.contains("Sans") || name.contains("Gothic");
        let is_odd = face.monospaced || face.style != fontdb::Style::Normal;
        (is_odd, !is_sans, face.weight.0.abs_diff(fontdb::Weight::NORMAL.0), name.len(), name)
    });
    let read = |file: &[u8], _| covers(file, letters).then(|| file.to_vec());
    faces.into_iter().find_map(|face| fonts.with_face_data(face.id, read)?)
}
