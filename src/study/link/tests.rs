use super::*;
use crate::math::Seed;
use crate::report::Report;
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
fn only_named_data_enter() {
    assert!(
        sample().holds_data() && Link::new("[data]\ntext = \"x\"", Files::default()).holds_data()
    );
    assert!(
        !Link::new(
            format!("# Once private.csv\n{TEXT}"),
            files(&[("private.csv", b"1")])
        )
        .holds_data()
    );
}
