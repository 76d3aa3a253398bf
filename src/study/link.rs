//! A study, its data and the digest of its result, as the fragment of a URL.
//!
//! ```text
//! v1.<length of the body>.<body>.<checksum of the body>
//! ```
//!
//! The body is base64url of deflated bytes: a line of JSON (the [`Header`]), the study's text, then each file. The
//! length tells a cut link from a damaged one. A link that was once made must open for ever, so a change of layout
//! takes a new version, and `tests/fixtures` keeps a link of each.

use super::Files;
use crate::error::{Error, Result};
use crate::math::with_separators;
use crate::table::{Check, Report};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const CHECKSUM_DIGITS: usize = 8;
/// The most characters in a link's body, and the most bytes that they may inflate to.
const LONGEST: usize = 256 * 1024;
const LARGEST: usize = 2 * 1024 * 1024;
/// Mail and chat tools cut links that are longer than this, so a file is the better way to share.
pub const COMFORTABLE: usize = 8000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub text: String,
    pub files: Files,
    pub stamp: Option<Stamp>,
}

/// What the author's run gave, so that a reader's can be compared with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub digest: String,
    /// Costly checks add tables, so a rerun must make the same choice.
    pub all_checks: bool,
    pub engine: String,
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

impl Stamp {
    pub fn of(report: &Report, all_checks: bool) -> Self {
        Self { digest: report.digest(), all_checks, engine: crate::BUILD.into() }
    }

    /// Whether a rerun of the linked study gave the author's numbers.
    pub fn verdict(&self, rerun: &Report) -> Check {
        let same = self.digest == rerun.digest();
        let message = match (same, self.engine == crate::BUILD) {
            (true, _) => "This run reproduced the author's numbers exactly.".into(),
            (false, true) => "This run did not reproduce the author's numbers, though the engine is the same. \
                              Please report it, with the link and the name of your browser."
                .into(),
            (false, false) => format!(
                "This run did not reproduce the author's numbers exactly. They came from Isocline {}, and this is {}.",
                self.engine,
                crate::BUILD
            ),
        };
        Check::new("reproduced", same, message)
    }
}

impl Link {
    /// Takes only the files that the text names, so that no other can leak.
    pub fn new(text: impl Into<String>, mut files: Files) -> Self {
        let text = text.into();
        let mut named = Vec::new();
        // A study that is not yet valid TOML can be shared too, to ask for help.
        let is_readable =
            text.parse::<toml_edit::DocumentMut>().map(|study| strings(study.as_item(), &mut named)).is_ok();
        files.retain(|name, _| if is_readable { named.contains(name) } else { text.contains(name) });
        Self { text, files, stamp: None }
    }

    /// A hash of the study and its data.
    pub fn key(&self) -> u128 {
        crate::math::fingerprint(&(&self.text, &self.files))
    }

    /// Whether there are data in it, as a file or typed into the study.
    pub fn holds_data(&self) -> bool {
        let study = self.text.parse::<toml_edit::DocumentMut>();
        !self.files.is_empty()
            || study.is_ok_and(|study| study.get("data").is_some_and(|data| data.get("text").is_some()))
    }

    /// Whether `source` is a URL or a fragment, rather than the text of a study.
    pub fn recognises(source: &str) -> bool {
        let source = source.trim_start();
        let is_url =
            source.split_once(':').is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()));
        is_url || (!source.contains('=') && version_of(source.trim_start_matches('#')).is_some())
    }

    /// The fragment, without its `#`.
    pub fn encode(&self) -> Result<String> {
        let too_large = |what: String| {
            Error::new(format!("This study is too large for a link: {what}.")).hint("Share it as a file instead.")
        };
        let files = self.files.iter().map(|(name, bytes)| (name.clone(), bytes.len())).collect();
        let header = Header { text: self.text.len(), files, stamp: self.stamp.clone() };
        let header = serde_json::to_string(&header).expect("the header is plain data") + "\n";
        let mut parts = vec![header.as_bytes(), self.text.as_bytes()];
        parts.extend(self.files.values().map(|bytes| &bytes[..]));
        if parts.iter().map(|part| part.len()).sum::<usize>() > LARGEST {
            return Err(too_large(format!("with its data it is over the limit of {} MB", LARGEST >> 20)));
        }
        let body = URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec(&parts.concat(), 9));
        if body.len() > LONGEST {
            return Err(too_large(format!("compressed, it is over the limit of {} KB", LONGEST >> 10)));
        }
        Ok(envelope(&body))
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
        let fragment = breaks.iter().fold(fragment.to_owned(), |fragment, gap| fragment.replace(gap, ""));
        let packed = URL_SAFE_NO_PAD.decode(body_of(&fragment)?).map_err(|_| damaged())?;
        let bytes = decompress_to_vec_with_limit(&packed, LARGEST).map_err(|error| match error.status {
            TINFLStatus::HasMoreOutput => oversized(format!("it unpacks to over the limit of {} MB", LARGEST >> 20)),
            _ => damaged(),
        })?;
        Self::unpack(&bytes).ok_or_else(damaged)
    }

    fn unpack(mut bytes: &[u8]) -> Option<Self> {
        let header_length = bytes.iter().position(|&byte| byte == b'\n')? + 1;
        let mut take = |length| bytes.split_off(..length);
        let header: Header = serde_json::from_slice(take(header_length)?).ok()?;
        let text = str::from_utf8(take(header.text)?).ok()?.into();
        let files = header.files.into_iter().map(|(name, length)| Some((name, take(length)?.to_vec().into())));
        Some(Self { text, files: files.collect::<Option<_>>()?, stamp: header.stamp })
    }
}

/// Collects every string in a TOML document.
fn strings(item: &toml_edit::Item, found: &mut Vec<String>) {
    struct Collector<'a>(&'a mut Vec<String>);
    impl toml_edit::visit::Visit<'_> for Collector<'_> {
        fn visit_string(&mut self, string: &toml_edit::Formatted<String>) {
            self.0.push(string.value().clone());
        }
    }
    toml_edit::visit::Visit::visit_item(&mut Collector(found), item);
}

fn envelope(body: &str) -> String {
    format!("v{VERSION}.{}.{body}.{}", body.len(), checksum(body))
}

fn checksum(body: &str) -> String {
    format!("{:0CHECKSUM_DIGITS$x}", xxhash_rust::xxh3::xxh3_64(body.as_bytes()) as u32)
}

fn version_of(fragment: &str) -> Option<u32> {
    fragment.strip_prefix('v')?.split('.').next()?.parse().ok()
}

/// The body of an envelope that is whole. Punctuation that a sentence left after it is ignored.
fn body_of(fragment: &str) -> Result<&str> {
    let cut = |how: String| {
        Error::new(format!("This link was cut short{how}."))
            .hint("Mail and chat tools do that to long links. Copy all of it, or ask for the study as a file.")
    };
    if fragment.len() > 2 * LONGEST {
        return Err(too_long());
    }
    match version_of(fragment) {
        Some(VERSION) => {}
        Some(version) if version > VERSION => {
            let message = format!("This link was made by a newer Isocline (link format {version}, not {VERSION}).");
            return Err(Error::new(message).hint("Reload to update this page, or open the link where it was made."));
        }
        _ if matches!(fragment, "" | "v") => return Err(cut(": it holds no study after its `#`".into())),
        _ => return Err(damaged()),
    }
    let [_, length, rest] = fragment.splitn(3, '.').collect::<Vec<_>>()[..] else { return Err(cut(String::new())) };
    let length: u64 = length.parse().map_err(|_| damaged())?;
    if length > LONGEST as u64 {
        return Err(too_long());
    }
    let (body, tail) = rest.split_once('.').unwrap_or((rest, ""));
    let sum = tail.get(..CHECKSUM_DIGITS);
    let missing = (length as usize + 1 + CHECKSUM_DIGITS).saturating_sub(rest.len());
    match sum {
        Some(sum) if sum == checksum(body) => Ok(body),
        None if missing > 0 => Err(cut(format!(": {} of its characters are missing", with_separators(missing as u64)))),
        _ => Err(damaged()),
    }
}

fn damaged() -> Error {
    Error::new("This link is damaged: some of its characters were changed.")
        .hint("Copy it again, or ask for a new one.")
}

fn too_long() -> Error {
    oversized(format!("it is over the limit of {} KB", LONGEST >> 10))
}

fn oversized(why: String) -> Error {
    Error::new(format!("This link is too large to open: {why}.")).hint("Ask for the study as a file.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use crate::table::Table;
    use rand::RngExt;

    const TEXT: &str = "title = \"Größe\"\nmodel = \"x' = -x\"\n[data]\nfile = \"a.csv\"\n";

    fn files(entries: &[(&str, &[u8])]) -> Files {
        entries.iter().map(|&(name, bytes)| (name.into(), bytes.to_vec().into())).collect()
    }

    fn sample() -> Link {
        let stamp = Some(Stamp::of(&Report::default(), true));
        Link { stamp, ..Link::new(TEXT, files(&[("a.csv", b"t,x\n0,\xff\n")])) }
    }

    fn refusal(link: &str) -> String {
        Link::decode(link).expect_err(link).message
    }

    fn holding(bytes: &[u8]) -> String {
        envelope(&URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec(bytes, 1)))
    }

    #[test]
    fn a_link_survives_urls_wrapping_and_punctuation() {
        let fragment = sample().encode().unwrap();
        let (start, end) = fragment.split_at(40);
        for link in [fragment.clone(), format!("https://a.org/b/?c#{fragment})."), format!("#{start}%0A {end}")] {
            assert!(Link::recognises(&link));
            assert_eq!(Link::decode(&link), Ok(sample()));
        }
        assert!(!Link::recognises(TEXT) && !Link::recognises("#v1. Note: a draft\nseed = 1"));
    }

    #[test]
    fn the_first_format_still_opens() {
        let link = Link::decode(include_str!("../../tests/fixtures/link-1.txt")).unwrap();
        assert!(link.text.contains("title = \"Decay\"") && link.text.ends_with("[infer]\n"));
        assert!(link.files["decay.csv"].starts_with(b"t,x\n0,10.1\n"));
        assert_eq!(link.stamp.unwrap().digest, "0123456789abcdef");
    }

    #[test]
    fn every_cut_is_called_a_cut() {
        let fragment = sample().encode().unwrap();
        (0..fragment.len()).for_each(|end| assert!(refusal(&fragment[..end]).contains("cut short"), "{end}"));
    }

    #[test]
    fn every_change_to_the_body_is_called_damage() {
        let fragment = sample().encode().unwrap();
        for at in "v1.123.".len()..fragment.len() {
            for slip in ["Q", "é"].into_iter().filter(|&slip| slip != &fragment[at..=at]) {
                assert!(refusal(&[&fragment[..at], slip, &fragment[at + 1..]].concat()).contains("damaged"), "{at}");
            }
        }
        assert!(refusal(&[&fragment[..30], &fragment[35..]].concat()).contains("damaged"));
        assert!(refusal(&holding(b"{\"text\":4000000000}\nshort")).contains("damaged"));
        assert!(refusal("#contents").contains("damaged"));
    }

    #[test]
    fn newer_and_oversized_links_say_so() {
        assert!(refusal("v2.anything").contains("newer"));
        assert!(refusal("v1.99999999999.AAAA").contains("256 KB"));
        assert!(refusal(&holding(&vec![0; LARGEST + 1])).contains("2 MB"));
    }

    #[test]
    fn a_link_that_could_not_be_opened_is_not_made() {
        let mut rng = Seed(1).rng();
        let noise: Vec<u8> = (0..LONGEST).map(|_| rng.random()).collect();
        for (bytes, limit) in [(noise, "256 KB"), (vec![0; LARGEST], "2 MB")] {
            assert!(Link::new(TEXT, files(&[("a.csv", &bytes)])).encode().unwrap_err().message.contains(limit));
        }
    }

    #[test]
    fn only_named_data_enter() {
        assert!(sample().holds_data() && Link::new("[data]\ntext = \"x\"", Files::default()).holds_data());
        assert!(!Link::new(format!("# Once private.csv\n{TEXT}"), files(&[("private.csv", b"1")])).holds_data());
    }

    #[test]
    fn the_verdict_tells_the_same_numbers_from_others() {
        let stamp = Stamp { engine: "0.0.1".into(), ..Stamp::of(&Report::default(), false) };
        let mut other = Report::default();
        other.tables.insert("data".into(), Table::new().with_numbers("x", [1.0]));
        assert!(stamp.verdict(&Report::default()).passed);
        assert!(!stamp.verdict(&other).passed && stamp.verdict(&other).message.contains("0.0.1"));
    }
}
