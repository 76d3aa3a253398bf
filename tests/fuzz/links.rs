//! Links, damaged on the outside, or damaged within and then sealed as `docs/sharing.md` describes.

use crate::harness::fuzz;
use crate::mutate::{self, below};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use isocline::math::Rng;
use isocline::report::Report;
use isocline::study::link::Link;
use miniz_oxide::deflate::compress_to_vec;

const CONTENTS: [&str; 3] = [
    "{\"text\":12}\nmodel = 'a'\n",
    "{\"text\":22,\"files\":[[\"a.csv\",4],[\"é\",0]]}\n[data]\nfile = 'a.csv'\nt\n1\n",
    "{\"text\":18,\"stamp\":{\"digest\":\"0123\",\"all_checks\":false,\"engine\":\"0.1.0\"}}\n[data]\ntext = 'β'\n",
];

fn sealed(packed: &[u8]) -> Vec<u8> {
    let body = URL_SAFE_NO_PAD.encode(packed);
    format!(
        "v1.{}.{body}.{:08x}",
        body.len(),
        xxhash_rust::xxh3::xxh3_64(body.as_bytes()) as u32
    )
    .into()
}

#[test]
fn link() {
    let fragment = include_str!("../fixtures/link-1.txt");
    let urls = [
        fragment.into(),
        format!("https://example.org/a/?b=1#{fragment})."),
        format!("#{fragment}%0A"),
    ];
    let make = |rng: &mut Rng| match below(rng, 4) {
        0 => mutate::text(&urls, rng),
        1 => sealed(&mutate::bytes(
            &compress_to_vec(mutate::pick(rng, &CONTENTS).as_bytes(), 6),
            rng,
        )),
        _ => sealed(&compress_to_vec(&mutate::text(&CONTENTS, rng), 1)),
    };
    let read = |input: &[u8], _: &mut Rng| {
        let source = String::from_utf8_lossy(input);
        Link::recognises(&source);
        let Ok(link) = Link::decode(&source) else {
            return false;
        };
        link.private_parts();
        link.stamp
            .iter()
            .for_each(|stamp| assert!(!stamp.verdict(&Report::default()).passed));
        assert_eq!(Link::decode(&link.encode().unwrap()), Ok(link));
        true
    };
    fuzz("link", 3000, make, read);
}
