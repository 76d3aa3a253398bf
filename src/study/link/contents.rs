//! A study, its data and the digest of its result, as the fragment of a URL.
//!
//! Its body is base64url of deflated bytes: a line of JSON (the [`Header`]), the study's text, then each file. A link
//! that was once made must open for ever, so a change of layout takes a new version, and `tests/fixtures` keeps a link
//! of each.

use super::envelope::{self, LONGEST, body_of, damaged, oversized, version_of};
use super::meaning::meaning;
use super::stamp::Stamp;
use crate::error::{Error, Result};
use crate::study::Files;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use serde::{Deserialize, Serialize};

/// The most bytes that a link may inflate to.
pub const LARGEST: usize = 2 * 1024 * 1024;
/// Mail and chat tools cut links that are longer than this, so a file is the better way to share.
pub const COMFORTABLE: usize = 8000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub text: String,
    pub files: Files,
    pub stamp: Option<Stamp>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// The length of the study's text in bytes; and of each file, after its name.
    text: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<(String, usize)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stamp: Option<Stamp>,
}

impl Link {
    /// Takes only the files that the text names, so that no other can leak.
    pub fn new(text: impl Into<String>, mut files: Files) -> Self {
        let text = text.into();
        // A study that is not yet valid TOML can be shared too, to ask for help.
        match strings(&text) {
            Some(named) => files.retain(|name, _| named.contains(name)),
            None => files.retain(|name, _| text.contains(name)),
        }
        Self {
            text,
            files,
            stamp: None,
        }
    }

    /// The record of its author's result, if this study and its files mean what the link's do.
    pub fn stamp_for(&self, text: &str, files: &Files) -> Option<&Stamp> {
        let is_same = |_: &&Stamp| meaning(text, files) == meaning(&self.text, &self.files);
        self.stamp.as_ref().filter(is_same)
    }

    /// Whether `source` is a URL or a fragment, rather than the text or the path of a study.
    pub fn recognises(source: &str) -> bool {
        let source = source.trim();
        is_url(source) || is_fragment(source)
    }

    /// The fragment, without its `#`.
    pub fn encode(&self) -> Result<String> {
        let too_large = |what: String| {
            Error::new(format!("This study is too large for a link: {what}."))
                .hint("Share it as a file instead.")
        };
        let files = self
            .files
            .iter()
            .map(|(name, bytes)| (name.clone(), bytes.len()))
            .collect();
        let header = Header {
            text: self.text.len(),
            files,
            stamp: self.stamp.clone(),
        };
        let header = serde_json::to_string(&header).expect("the header is plain data") + "\n";
        let mut parts = vec![header.as_bytes(), self.text.as_bytes()];
        parts.extend(self.files.values().map(|bytes| &bytes[..]));
        if parts.iter().map(|part| part.len()).sum::<usize>() > LARGEST {
            return Err(too_large(format!(
                "with its data it is over the limit of {} MB",
                LARGEST >> 20
            )));
        }
        let body =
            URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec(&parts.concat(), 9));
        if body.len() > LONGEST {
            return Err(too_large(format!(
                "compressed, it is over the limit of {} KB",
                LONGEST >> 10
            )));
        }
        Ok(envelope::seal(&body))
    }

    /// Reads a whole URL, or its fragment with or without the `#`.
    pub fn decode(link: &str) -> Result<Self> {
        let fragment = match link.split_once('#') {
            Some((_, fragment)) => fragment,
            None if link.contains(':') => "",
            None => link,
        };
        // Mail wraps long lines, and a browser then escapes the breaks.
        let breaks = ["%20", "%0A", "%0D", " ", "\n", "\r"];
        let fragment = breaks.iter().fold(fragment.to_owned(), |fragment, gap| {
            fragment.replace(gap, "")
        });
        let packed = URL_SAFE_NO_PAD
            .decode(body_of(&fragment)?)
            .map_err(|_| damaged())?;
        let bytes =
            decompress_to_vec_with_limit(&packed, LARGEST).map_err(|error| match error.status {
                TINFLStatus::HasMoreOutput => oversized(format!(
                    "it unpacks to over the limit of {} MB",
                    LARGEST >> 20
                )),
                _ => damaged(),
            })?;
        Self::unpack(&bytes).ok_or_else(damaged)
    }

    fn unpack(mut bytes: &[u8]) -> Option<Self> {
        let header_length = bytes.iter().position(|&byte| byte == b'\n')? + 1;
        let mut take = |length| bytes.split_off(..length);
        let header: Header = serde_json::from_slice(take(header_length)?).ok()?;
        let text = str::from_utf8(take(header.text)?).ok()?.into();
        let files = header
            .files
            .into_iter()
            .map(|(name, length)| Some((name, take(length)?.to_vec().into())));
        Some(Self {
            text,
            files: files.collect::<Option<_>>()?,
            stamp: header.stamp,
        })
    }
}

fn is_url(source: &str) -> bool {
    let Some((scheme, rest)) = source.split_once(':') else {
        return false;
    };
    // One letter is a drive on Windows.
    let is_scheme = scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_scheme && (rest.starts_with("//") || rest.contains('#'))
}

/// A cut or damaged fragment counts too, so that its reader is told what is wrong with it.
fn is_fragment(source: &str) -> bool {
    // Every study sets a key, and no fragment has that sign.
    let is_study = source.contains('=');
    let looks_like_path =
        source.contains(['/', '\\']) || source.to_ascii_lowercase().ends_with(".toml");
    let is_path = looks_like_path && !source.starts_with('#');
    !is_study && !is_path && version_of(source.trim_start_matches('#')).is_some()
}

/// Every string in a text, if it is TOML.
pub fn strings(text: &str) -> Option<Vec<String>> {
    struct Collector<'a>(&'a mut Vec<String>);
    impl toml_edit::visit::Visit<'_> for Collector<'_> {
        fn visit_string(&mut self, string: &toml_edit::Formatted<String>) {
            self.0.push(string.value().clone());
        }
    }
    let study = toml_edit::Document::parse(text).ok()?;
    let mut found = Vec::new();
    toml_edit::visit::Visit::visit_item(&mut Collector(&mut found), study.as_item());
    Some(found)
}
