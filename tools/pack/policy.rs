//! The site's content security policy. It is in the page itself, since a static host sends no special headers.

use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};

/// The page with a policy that allows its own inline scripts and styles, by their hashes, and nothing from elsewhere.
pub fn add_to(page: &str) -> Option<String> {
    let hashes = |tag: &str| -> Option<String> {
        let opening = format!("<{tag}");
        let closing = format!("</{tag}>");
        let elements = page
            .split_inclusive(&closing)
            .filter_map(|part| part.strip_suffix(&closing));
        let texts =
            elements.map(|element| Some(element.split_once(&opening)?.1.split_once('>')?.1));
        // A browser hashes the text as its parser gives it, with plain line breaks.
        let hash = |text: &str| {
            format!(
                " 'sha256-{}'",
                STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n")))
            )
        };
        texts.map(|text| text.map(hash)).collect()
    };
    let policy = format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'{}; style-src{}; img-src data:; font-src 'self' data:; \
         connect-src 'self'; worker-src 'self' blob:; base-uri 'none'; form-action 'none'",
        hashes("script")?,
        hashes("style")?
    );
    let (before, after) = page.split_once("<title>")?;
    Some(format!(
        "{before}<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n    <title>{after}"
    ))
}
