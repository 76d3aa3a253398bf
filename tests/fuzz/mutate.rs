//! Small changes to a valid input, which get much further into a reader than noise does.

use isocline::math::Rng;
use rand::RngExt;
use std::ops::Range;

const NUMBERS: &str = "0 -0.0 -1 1 2 3 7 0.5 1e-9 1e-300 5e-324 1e9 1e18 1e300 -1e308 1e999 nan inf -inf 255 65536 \
                       999999 4294967295 4294967296 9223372036854775807 99999999999999999999 2024-03-24 1900";
const MARKS: [&str; 36] = [
    "\"", "'", "\"\"\"", ",", ";", "\t", " ", "\n", "\r", "#", "(", ")", "[", "]", "{", "}", "=",
    "~", "-", "^", ".", ":", "/", "%", "\\", "\0", "é", "β", "１", "²", "−", "′", "İ", "\u{feff}",
    "\u{301}", "😀",
];

pub fn below(rng: &mut Rng, count: usize) -> usize {
    rng.random_range(0..count.max(1) as u32) as usize
}

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[below(rng, items.len())].clone()
}

/// One of the samples, with a few of its words, numbers, lines or bytes changed, or taken from another.
pub fn text(samples: &[impl AsRef<[u8]>], rng: &mut Rng) -> Vec<u8> {
    let mut text = samples[below(rng, samples.len())].as_ref().to_vec();
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_.".contains(&byte);
    let is_line = |byte: u8| byte != b'\n';
    for _ in 0..pick(rng, &[1, 1, 1, 2, 2, 3, 6]) {
        let other = samples[below(rng, samples.len())].as_ref();
        let at = below(rng, text.len());
        let from = below(rng, other.len());
        let own = below(rng, text.len());
        let word = around(&text, at, is_word);
        let line = around(&text, at, is_line);
        let (place, new) = match below(rng, 14) {
            0..=3 => {
                let digit = (at..text.len())
                    .find(|&at| text[at].is_ascii_digit())
                    .unwrap_or(at);
                (
                    around(&text, digit, is_word),
                    pick(rng, &NUMBERS.split(' ').collect::<Vec<_>>())
                        .as_bytes()
                        .to_vec(),
                )
            }
            4 | 5 => (word, text[around(&text, own, is_word)].to_vec()),
            6 => (word, other[around(other, from, is_word)].to_vec()),
            7 | 8 => (
                line.start..line.start,
                [&other[around(other, from, is_line)], b"\n"].concat(),
            ),
            9 => (
                pick(rng, &[word, line.clone(), line, at..text.len()]),
                Vec::new(),
            ),
            10 | 11 => (
                at..text.len().min(at + below(rng, 2)),
                pick(rng, &MARKS).as_bytes().to_vec(),
            ),
            12 => (at..text.len().min(at + 1), vec![rng.random()]),
            _ => {
                let part = pick(
                    rng,
                    &[
                        at..text.len().min(at + 1 + own % 8),
                        line.start.saturating_sub(1)..line.end,
                    ],
                );
                let times = pick(rng, &[2, 2, 3, 20, 130, 3000]).min(100_000 / part.len().max(1));
                (part.clone(), text[part].repeat(times))
            }
        };
        text.splice(place, new);
    }
    text
}

/// A few bytes changed, added or removed.
pub fn bytes(sample: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..pick(rng, &[1, 1, 1, 2, 4]) {
        // Lengths and indices are small bytes among many weights, so they are sought out.
        let mut at = below(rng, bytes.len());
        for _ in 0..pick(rng, &[0, 200]) {
            if bytes[at..].iter().take(4).all(|&byte| byte < 32)
                && bytes[at..].iter().take(4).any(|&byte| byte > 0)
            {
                break;
            }
            at = below(rng, bytes.len());
        }
        let Some(&old) = bytes.get(at) else { break };
        let (removed, new): (usize, &[u8]) = match below(rng, 10) {
            0 | 1 => (1, &[old.wrapping_add(1)]),
            2 => (1, &[old.wrapping_sub(1)]),
            3 => (1, &[0]),
            4 => (1, &[old ^ (1 << below(rng, 8))]),
            5 => (1, &[rng.random()]),
            6 => (1, &[0xff, 0xff, 0xff, 0x7f]),
            7 => (
                8,
                &pick(rng, &[f64::NAN, f64::INFINITY, 0.0, -1.0, 1e300]).to_le_bytes(),
            ),
            // One item fewer in a list of bytes, or of numbers.
            8 => (1 + pick(rng, &[1, 4, 8]), &[old.wrapping_sub(1)]),
            _ => (below(rng, 9), &[]),
        };
        bytes.splice(at..bytes.len().min(at + removed), new.iter().copied());
    }
    bytes
}

/// The longest stretch around `at` whose bytes all belong.
fn around(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let before = text[..at]
        .iter()
        .rev()
        .take_while(|&&byte| belongs(byte))
        .count();
    at - before..at + text[at..].iter().take_while(|&&byte| belongs(byte)).count()
}
