//! The page's files, from within the binary.

/// The content type and the text at `path`.
pub(crate) fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let text = match path {
        "/" => {
            return Some((
                "text/html; charset=utf-8",
                include_str!("../../../../assets/index.html"),
            ));
        }
        "/review.css" => rollcast::editor::STYLE,
        "/replay.js" => rollcast::editor::REPLAY_SCRIPT,
        "/ui.css" => include_str!("../../../../assets/ui.css"),
        "/api.js" => include_str!("../../../../assets/api.js"),
        "/app.js" => include_str!("../../../../assets/app.js"),
        "/controls.js" => include_str!("../../../../assets/controls.js"),
        "/results.js" => include_str!("../../../../assets/results.js"),
        "/sources.js" => include_str!("../../../../assets/sources.js"),
        "/store.js" => include_str!("../../../../assets/store.js"),
        "/view.js" => include_str!("../../../../assets/view.js"),
        "/vendor/htm.js" => include_str!("../../../../assets/vendor/htm.js"),
        "/vendor/preact.js" => include_str!("../../../../assets/vendor/preact.js"),
        _ => return None,
    };
    let is_style = path.ends_with(".css");
    Some((
        if is_style { "text/css; charset=utf-8" } else { "text/javascript; charset=utf-8" },
        text,
    ))
}
