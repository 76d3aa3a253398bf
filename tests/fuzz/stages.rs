//! Files of saved stages. Most are damaged within and then given a true checksum, and are used for their own study.

use crate::harness::fuzz;
use crate::mutate::{self, below, pick};
use crate::studies::draw;
use isocline::error::Error;
use isocline::math::Rng;
use isocline::study::stages::{self, FORMAT, Load};
use isocline::study::{Files, Run};
use isocline::work::{Task, run_inline};
use std::path::Path;
use std::time::Duration;

#[test]
fn network() {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{FORMAT}"));
    let samples = ["cycles", "rounds", "bias", "summary", "mixture"].map(|name| {
        let read = |extension| std::fs::read(folder.join(name).with_extension(extension)).unwrap();
        let text = String::from_utf8(read("toml"))
            .unwrap()
            .replace("draws = 1000", "draws = 40");
        (text, stages::read(&read("isocline")).unwrap())
    });
    // The first byte says which study the file is for.
    let make = |rng: &mut Rng| {
        let study = below(rng, samples.len());
        let mut saved = samples[study].1.clone();
        // A bank is read only if the network after it is missing.
        saved.truncate(pick(rng, &[1, 2, 2, 2, 2, 3]));
        let (_, value) = saved.last_mut().unwrap();
        *value = mutate::bytes(value, rng);
        let file = stages::write(&saved);
        [
            vec![study as u8],
            if below(rng, 20) == 0 {
                mutate::bytes(&file, rng)
            } else {
                file
            },
        ]
        .concat()
    };
    let read = |input: &[u8], rng: &mut Rng| {
        let run = Run {
            text: samples[usize::from(input[0])].0.clone(),
            files: Files::new(),
            all_checks: below(rng, 8) == 0,
        };
        run_inline(async |context| {
            let context = &context.within(
                Duration::from_millis(pick(rng, &[5, 5, 5, 20, 200])),
                Error::stopped(),
            );
            if (Load {
                file: input[1..].into(),
                asked: true,
            })
            .run(context)
            .await
            .is_err()
            {
                return false;
            }
            _ = run.run(context).await.map(draw);
            context.memo().foreign_build().is_some()
        })
    };
    fuzz("network", 150, make, read);
}
