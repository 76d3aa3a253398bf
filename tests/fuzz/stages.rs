//! Files of saved stages. Most are damaged within and then given a true checksum, and are used for their own study.

use crate::harness::fuzz;
use crate::mutate::{self, below, pick};
use crate::studies::draw;
use isocline::error::Error;
use isocline::math::Rng;
use isocline::study::stages::{self, FORMAT, Load};
use isocline::study::{Files, Run};
use isocline::work::{Task, decode, encode, run_inline};
use serde_json::Value;
use std::path::Path;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

const STUDIES: [&str; 5] = ["cycles", "rounds", "bias", "summary", "mixture"];

fn fixture(format: u32, name: &str, extension: &str) -> Vec<u8> {
    let file = format!("tests/fixtures/format-{format}/{name}.{extension}");
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

/// A file of today's format, with a change in one stage's header or in its arrays.
fn damaged(file: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut saved = stages::read(file).unwrap();
    // A bank is read only if the network after it is missing.
    saved.truncate(pick(rng, &[1, 2, 2, 2, 2, 3]));
    let (_, document) = saved.last_mut().unwrap();
    let end = document.iter().position(|&byte| byte == b'\n').unwrap();
    let mut header: Value = serde_json::from_slice(&document[..end]).unwrap();
    let mut data = document[end + 1..].to_vec();
    if below(rng, 2) == 0 {
        change_header(&mut header, rng);
    } else {
        change_array(&header, &mut data, rng);
    }
    *document = [format!("{header}\n").as_bytes(), &data].concat();
    stages::write(&saved)
}

/// The JSON pointer of every value within this one.
fn pointers(value: &Value, own: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, field)| pointers(field, format!("{own}/{name}"), found)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| pointers(item, format!("{own}/{at}"), found)),
        _ => {}
    }
    found.push(own);
}

/// Changes one value to another of its type, so that the header is still read.
fn change_header(header: &mut Value, rng: &mut Rng) {
    let mut all = Vec::new();
    pointers(header, String::new(), &mut all);
    let value = header.pointer_mut(&pick(rng, &all)).unwrap();
    match value {
        Value::Number(number) => {
            let old = number.as_u64().unwrap();
            let others = [
                old + 1,
                old.saturating_sub(1),
                2 * old,
                0,
                1 << 32,
                u64::MAX,
            ];
            *value = pick(rng, &others).into();
        }
        Value::Array(items) if !items.is_empty() => match below(rng, 3) {
            0 => items.clear(),
            1 => drop(items.pop()),
            _ => items.push(items[0].clone()),
        },
        Value::String(_) => {
            *value = pick(
                rng,
                &["NaN", "inf", "0e0", "-1e0", "1e300", "relu", "spline"],
            )
            .into()
        }
        Value::Bool(flag) => *flag = !*flag,
        _ => *value = Value::Null,
    }
}

/// Changes one element. Each array is as likely as any other, so that indices are not lost among the weights.
fn change_array(header: &Value, data: &mut [u8], rng: &mut Rng) {
    let mut all = Vec::new();
    pointers(header, String::new(), &mut all);
    let values = all.iter().filter_map(|pointer| header.pointer(pointer));
    let arrays: Vec<_> = values
        .filter(|it| it["length"].as_u64() > Some(0))
        .collect();
    let array = pick(rng, &arrays);
    let real = pick(rng, &[f64::NAN, f64::INFINITY, 0.0, -1.0, 1e30]);
    let whole = pick(rng, &[0, 1, 2, 3, 9, 100, u32::MAX]);
    let element = match array["type"].as_str().unwrap() {
        "f64" => real.to_le_bytes().to_vec(),
        "f32" => (real as f32).to_le_bytes().to_vec(),
        "u32" => whole.to_le_bytes().to_vec(),
        _ => vec![whole as u8],
    };
    let [offset, length] = ["offset", "length"].map(|key| array[key].as_u64().unwrap() as usize);
    let at = offset + below(rng, length) * element.len();
    data[at..at + element.len()].copy_from_slice(&element);
}

/// A file of format 1, with a change in its last stage.
fn damaged_format_1(file: &[u8], rng: &mut Rng) -> Vec<u8> {
    type Stage = (String, u128, Vec<u128>, String, Vec<u8>);
    const FIRST_LINES: &[u8] = b"Isocline stages\n1\n";
    let mut saved: Vec<Stage> = decode(&file[FIRST_LINES.len() + size_of::<u64>()..]).unwrap();
    saved.truncate(pick(rng, &[1, 2, 2, 2, 2, 3]));
    let (.., value) = saved.last_mut().unwrap();
    *value = mutate::bytes(value, rng);
    let body = encode(&saved);
    [FIRST_LINES, &xxh3_64(&body).to_le_bytes(), &body].concat()
}

#[test]
fn network() {
    let texts = STUDIES.map(|name| {
        let text = String::from_utf8(fixture(FORMAT, name, "toml")).unwrap();
        text.replace("draws = 1000", "draws = 40")
    });
    // The first byte says which study the file is for.
    let make = |rng: &mut Rng| {
        let study = below(rng, STUDIES.len());
        let sample = |format| fixture(format, STUDIES[study], "isocline");
        let file = match below(rng, 20) {
            0 => mutate::bytes(&sample(FORMAT), rng),
            1..=6 => damaged_format_1(&sample(1), rng),
            _ => damaged(&sample(FORMAT), rng),
        };
        [vec![study as u8], file].concat()
    };
    let read = |input: &[u8], rng: &mut Rng| {
        let run = Run {
            text: texts[usize::from(input[0])].clone(),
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
