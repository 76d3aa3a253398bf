//! The HTML that an author pastes. Whatever the study holds, it stays text.

use super::options::Options;
use js_sys::encode_uri_component;

/// The element, with the study as its content. `site` is the address of the app's folder.
pub fn element(site: &str, study: &str, options: &Options) -> String {
    let attribute = |(name, value): (_, String)| format!(" {name}=\"{}\"", quoted(&value));
    let attributes: String = options.attributes().into_iter().map(attribute).collect();
    format!(
        "{}\n<isocline-study{attributes}>\n{}\n</isocline-study>\n",
        script(site),
        content(study.trim_end())
    )
}

/// A frame with the study in its address. It works without the script, at a fixed height.
pub fn frame(site: &str, fragment: &str, title: &str, height: f64, options: &Options) -> String {
    let parameter =
        |(name, value): (_, String)| format!("&{name}={}", encode_uri_component(&value));
    let query: String = options.attributes().into_iter().map(parameter).collect();
    let address = quoted(&format!("{site}?embed{query}#{fragment}"));
    let title = quoted(title);
    format!(
        "<iframe data-isocline title=\"{title}\" loading=\"lazy\" height=\"{}\" style=\"width: 100%; border: 0\" \
         src=\"{address}\"></iframe>\n{}\n",
        height.ceil(),
        script(site)
    )
}

fn script(site: &str) -> String {
    format!(
        "<script defer src=\"{}isocline-study.js\"></script>",
        quoted(site)
    )
}

fn quoted(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('"', "&quot;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// Escapes only what HTML would misread, so that `m + h <= 0.8` stays readable.
fn content(text: &str) -> String {
    let next = text.chars().skip(1).chain([' ']);
    let escaped = text.chars().zip(next).map(|pair| match pair {
        ('<', 'a'..='z' | 'A'..='Z' | '/' | '!' | '?') => "&lt;".into(),
        ('&', 'a'..='z' | 'A'..='Z' | '#') => "&amp;".into(),
        (letter, _) => letter.to_string(),
    });
    escaped.collect()
}
