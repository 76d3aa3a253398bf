use super::contents::LARGEST;
use super::envelope::{self, LONGEST};
use super::{Link, Stamp, meaning};
use crate::math::Seed;
use crate::report::Report;
use crate::study::Files;
use crate::study::edit::Draft;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rand::RngExt;

const TEXT: &str = "title = \"Größe\"\nmodel = \"x' = -x\"\n[data]\nfile = \"a.csv\"\n";

fn files(entries: &[(&str, &[u8])]) -> Files {
    entries
        .iter()
        .map(|&(name, bytes)| (name.into(), bytes.to_vec().into()))
        .collect()
}

fn sample() -> Link {
    let stamp = Some(Stamp::of(&Report::default(), true));
    Link {
        stamp,
        ..Link::new(TEXT, files(&[("a.csv", b"t,x\n0,\xff\n")]))
    }
}

fn refusal(link: &str) -> String {
    Link::decode(link).expect_err(link).message
}

fn holding(bytes: &[u8]) -> String {
    envelope::seal(&URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec(bytes, 1)))
}

#[test]
fn a_link_survives_urls_wrapping_and_punctuation() {
    let fragment = sample().encode().unwrap();
    let (start, end) = fragment.split_at(40);
    for link in [
        fragment.clone(),
        format!("https://a.org/b/?c#{fragment})."),
        format!("#{start}%0A {end}"),
    ] {
        assert!(Link::recognises(&link));
        assert_eq!(Link::decode(&link), Ok(sample()));
    }
    assert!(!Link::recognises(TEXT) && !Link::recognises("#v1. Note: a draft\nseed = 1"));
}

#[test]
fn paths_are_told_from_links() {
    for path in [
        "v1.toml",
        "v1.2.TOML",
        "v1.20.final.toml",
        "v1.2/study",
        r"v1.2\study",
        r"C:\x\study.toml",
        r"C:\x\#v1\study.toml",
        "C://x/study.toml",
        "draft:two.toml",
    ] {
        assert!(!Link::recognises(path), "{path}");
    }
    for link in [
        "v1.345.AbC",
        "#v1",
        "v2.anything",
        "https://a.org/v1.toml",
        "file:///C:/x/a.html#v1.3",
        "about:srcdoc#v1.3",
    ] {
        assert!(Link::recognises(link), "{link}");
    }
}

#[test]
fn the_first_format_still_opens() {
    let link = Link::decode(include_str!("../../../tests/fixtures/link-1.txt")).unwrap();
    assert!(link.text.contains("title = \"Decay\"") && link.text.ends_with("[infer]\n"));
    assert!(link.files["decay.csv"].starts_with(b"t,x\n0,10.1\n"));
    assert_eq!(link.stamp.unwrap().digest, "0123456789abcdef");
}

#[test]
fn every_cut_is_called_a_cut() {
    let fragment = sample().encode().unwrap();
    (0..fragment.len())
        .for_each(|end| assert!(refusal(&fragment[..end]).contains("cut short"), "{end}"));
}

#[test]
fn every_change_to_the_body_is_called_damage() {
    let fragment = sample().encode().unwrap();
    for at in "v1.123.".len()..fragment.len() {
        for slip in ["Q", "é"]
            .into_iter()
            .filter(|&slip| slip != &fragment[at..=at])
        {
            assert!(
                refusal(&[&fragment[..at], slip, &fragment[at + 1..]].concat()).contains("damaged"),
                "{at}"
            );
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
        assert!(
            Link::new(TEXT, files(&[("a.csv", &bytes)]))
                .encode()
                .unwrap_err()
                .message
                .contains(limit)
        );
    }
}

#[test]
fn only_named_files_enter() {
    assert_eq!(sample().files.len(), 1);
    let text = format!("# Once private.csv\n{TEXT}");
    let link = Link::new(text, files(&[("private.csv", b"1")]));
    assert!(link.files.is_empty());
}

const FITTED: &str = "model = \"x' = -k*x; x(0) = 1; k ~ uniform(0, 1)\"\n\
                      [data]\nfile = \"a.csv\"\n[infer]\ndraws = 500\n";

fn has_verdict(text: &str, data: &[u8]) -> bool {
    let link = Link {
        stamp: sample().stamp,
        ..Link::new(FITTED, files(&[("a.csv", b"t,x")]))
    };
    let files = files(&[("a.csv", data), ("b.csv", data)]);
    link.stamp_for(text, &files).is_some()
}

#[test]
fn a_verdict_outlasts_edits_that_change_no_number() {
    let mut draft = Draft::parse(FITTED).unwrap();
    draft.set_task("simulate");
    assert!(!has_verdict(&draft.to_string(), b"t,x"));
    draft.set_task("infer");
    for text in [
        draft.to_string(),
        format!("# About.\nformat = 1\ntitle = 'Mine'\nseed = 1\n{FITTED}[simulate]\nuntil = 3"),
        FITTED.replace("; k ~", " # The rate.\\n  k ~"),
        FITTED.replace("a.csv", "b.csv"),
        FITTED.replace("file = \"a.csv\"", "text = 't,x'"),
    ] {
        assert!(has_verdict(&text, b"t,x"), "{text}");
    }
}

#[test]
fn a_verdict_is_not_given_on_another_study() {
    assert!(!has_verdict(FITTED, b"t,y"));
    for text in [
        format!("seed = 2\n{FITTED}"),
        format!("{FITTED}[solver]\nstep = 0.1"),
        format!("{FITTED}[sweep]\nrepeats = 2"),
        format!("{FITTED}[learn]"),
        FITTED.replace("500", "501"),
        FITTED.replace("x(0) = 1", "x(0) = 2"),
        FITTED.replace("[infer]", "omit = [2]\n[infer]"),
    ] {
        assert!(!has_verdict(&text, b"t,x"), "{text}");
    }
}

#[test]
fn a_date_is_part_of_what_a_study_means() {
    let until = |date| meaning(&format!("{FITTED}until = {date}"), &Files::new());
    assert_ne!(until("2024-03-01"), until("2024-03-02"));
    assert_eq!(until("2024-03-01"), until("'2024-03-01'"));
}
