//! Random streams keyed by seed, stage and item, so that no number depends on who computes it or when.

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

/// A named generator: `StdRng` may change between versions. Never sample a `usize` from it, whose width varies.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// A place in the tree of streams: `Seed(1).stage("bank").item(7).rng()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    pub fn stage(self, name: &str) -> Self {
        Self(xxh3_64_with_seed(name.as_bytes(), self.0))
    }

    pub fn item(self, index: usize) -> Self {
        Self(xxh3_64_with_seed(&(index as u64).to_le_bytes(), self.0))
    }

    pub fn rng(self) -> Rng {
        Rng::seed_from_u64(self.0)
    }
}

/// Fisher and Yates's shuffle, on 32-bit draws so that it is the same on every platform.
pub fn shuffle<T>(items: &mut [T], rng: &mut Rng) {
    for last in (1..items.len()).rev() {
        items.swap(last, rng.random_range(0..=last as u32) as usize);
    }
}

/// A hash of a value's content, for keying what was computed from it.
pub fn fingerprint(value: &impl Serialize) -> u128 {
    xxh3_128(&postcard::to_stdvec(value).expect("values have a known length"))
}

/// The settings that differ from their defaults, by name. A later build with more keys or other defaults gives the same.
pub fn choices<T: Serialize + Default>(settings: &T) -> Vec<String> {
    fn differences(key: &str, chosen: &Value, default: &Value) -> Vec<String> {
        match chosen {
            _ if chosen == default => Vec::new(),
            Value::Object(parts) => parts
                .iter()
                .flat_map(|(name, part)| {
                    differences(&format!("{key}.{name}"), part, &default[name])
                })
                .collect(),
            _ => vec![format!("{key}={chosen}")],
        }
    }
    let [chosen, default] = [settings, &T::default()]
        .map(|it| serde_json::to_value(it).expect("settings are plain data"));
    let mut choices = differences("", &chosen, &default);
    choices.sort();
    choices
}
