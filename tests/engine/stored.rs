//! The stored format of banks and networks: that it is what `docs/stages-format.md` says, and that format 1 becomes it.

use crate::formats::{all_fixtures, fixture, run_after, study};
use crate::support::largest_error;
use isocline::flow::Flow;
use isocline::simulate::{Bank, Status};
use isocline::solve::{Cause, Failure};
use isocline::stored::{self, Saved};
use isocline::work::encode;
use ndarray::aview2;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

fn file(format: u32, name: &str) -> Vec<u8> {
    std::fs::read(fixture(format, name, "isocline")).unwrap()
}

/// A reader that follows the specification, and shares no code with Isocline's.
struct Document {
    header: Value,
    data: Vec<u8>,
}

impl Document {
    fn parse(bytes: &[u8]) -> Self {
        let end = bytes.iter().position(|&byte| byte == b'\n').unwrap();
        Self {
            header: serde_json::from_slice(&bytes[..end]).unwrap(),
            data: bytes[end + 1..].to_vec(),
        }
    }

    fn stage(file: &[u8], kind: &str) -> Self {
        let body = &file.strip_prefix(b"Isocline stages\n2\n").unwrap()[8..];
        let index = Self::parse(body);
        let stages = index.header["stages"].as_array().unwrap();
        let stage = stages.iter().find(|stage| stage["kind"] == kind).unwrap();
        Self::parse(index.bytes(&stage["value"], 1))
    }

    fn bytes(&self, array: &Value, element_size: usize) -> &[u8] {
        let [offset, length] =
            ["offset", "length"].map(|key| array[key].as_u64().unwrap() as usize);
        &self.data[offset..offset + length * element_size]
    }

    fn numbers(&self, array: &Value) -> Vec<f64> {
        let (size, read): (usize, fn(&[u8]) -> f64) = match array["type"].as_str().unwrap() {
            "u32" => (4, |it| u32::from_le_bytes(it.try_into().unwrap()).into()),
            "f32" => (4, |it| f32::from_le_bytes(it.try_into().unwrap()).into()),
            "f64" => (8, |it| f64::from_le_bytes(it.try_into().unwrap())),
            other => panic!("an array of {other}"),
        };
        self.bytes(array, size).chunks(size).map(read).collect()
    }

    /// Another header over the same data.
    fn with_header(&self, header: &Value) -> Vec<u8> {
        [format!("{header}\n").as_bytes(), &self.data].concat()
    }

    fn layer(&self, layer: &Value, input: &[f64]) -> Vec<f64> {
        let weights = self.numbers(&layer["weights"]);
        let units = weights
            .chunks(input.len())
            .zip(self.numbers(&layer["biases"]));
        let dot = |row: &[f64]| row.iter().zip(input).map(|(w, x)| w * x).sum::<f64>();
        units.map(|(row, bias)| dot(row) + bias).collect()
    }

    fn mlp(&self, mlp: &Value, input: &[f64]) -> Vec<f64> {
        assert_eq!(mlp["activation"], "silu");
        let (last, hidden) = mlp["layers"].as_array().unwrap().split_last().unwrap();
        let mut values = input.to_vec();
        for layer in hidden {
            let sums = self.layer(layer, &values);
            values = sums.iter().map(|z| z / (1.0 + (-z).exp())).collect();
        }
        let both = self
            .layer(last, &values)
            .into_iter()
            .zip(self.layer(&mlp["skip"], input));
        both.map(|(stacked, direct)| stacked + direct).collect()
    }

    /// Of an affine flow, over continuous features.
    fn log_density(&self, flow: &Value, context: &[f64], features: &[f64]) -> f64 {
        let (context, _) = scaled(&flow["context"], context);
        let (mut z, mut log_density) = scaled(&flow["features"], features);
        for transform in flow["transforms"].as_array().unwrap() {
            let outputs = self.mlp(transform, &[&context[..], &z].concat());
            for (z, parameters) in z.iter_mut().zip(outputs.chunks(2)) {
                let log_scale = parameters[1] / (parameters[1] / 8.0).hypot(1.0);
                *z = (*z - parameters[0]) * (-log_scale).exp();
                log_density -= log_scale;
            }
            z.reverse();
        }
        let log_normal = |z: &f64| -0.5 * (z * z + std::f64::consts::TAU.ln());
        log_density + z.iter().map(log_normal).sum::<f64>()
    }
}

/// A row on its scales, and the log of their slope.
fn scaled(scales: &Value, row: &[f64]) -> (Vec<f64>, f64) {
    let real = |value: &Value| value.as_str().unwrap().parse::<f64>().unwrap();
    let mut values = Vec::new();
    let mut log_slope = 0.0;
    for (scale, mut value) in scales.as_array().unwrap().iter().zip(row.iter().copied()) {
        if !scale["asinh"].is_null() {
            let [origin, unit] = ["origin", "unit"].map(|key| real(&scale["asinh"][key]));
            log_slope -= (value - origin).hypot(unit).ln();
            value = ((value - origin) / unit).asinh();
        }
        log_slope -= real(&scale["spread"]).ln();
        values.push((value - real(&scale["centre"])) / real(&scale["spread"]));
    }
    (values, log_slope)
}

#[test]
fn a_bank_can_be_read_from_the_specification_alone() {
    let file = file(2, "cycles");
    let (report, ..) = run_after(&file, true, &study(2, "cycles"));
    let bank = Document::stage(&file, "bank");
    let header = &bank.header;
    assert_eq!(header["columns"], json!(["a", "b", "period"]));
    let runs = &report.tables["runs"];
    assert_eq!(bank.numbers(&header["points"]), runs.numbers("m").unwrap());
    let periods: Vec<f64> = bank
        .numbers(&header["rows"])
        .chunks(3)
        .map(|row| row[2])
        .collect();
    assert_eq!(periods, report.tables["bank"].numbers("period").unwrap());
    let outcome = |&code: &f64| {
        header["outcomes"][code as usize]
            .as_str()
            .unwrap()
            .replace('_', " ")
    };
    let outcomes: Vec<_> = bank
        .numbers(&header["outcome_codes"])
        .iter()
        .map(outcome)
        .collect();
    assert_eq!(outcomes, runs.text("status").unwrap());
    assert!(outcomes.contains(&"no cycles".into()));
}

#[test]
fn a_flow_can_be_evaluated_from_the_specification_alone() {
    // The unknown, the cycle before, and that there is one.
    let context = [0.35, 0.91, 0.50, 38.1, 0.0];
    for format in [1, 2] {
        let rewritten = stored::write(&stored::read(&file(format, "cycles")).unwrap());
        let network = Document::stage(&rewritten, "network");
        let header = &network.header["emulator"]["factors"][0]["flows"][0];
        let flow: Flow = stored::decode(&network.with_header(header)).unwrap();
        let errors = [[0.94, 0.52, 41.0], [0.89, 0.49, 36.2]].map(|features| {
            let ours = flow.log_densities(aview2(&[context]), aview2(&[features]))[0];
            ours / network.log_density(header, &context, &features) - 1.0
        });
        assert!(largest_error(errors) < 1e-3, "format {format}: {errors:?}");
    }
}

#[test]
fn a_network_whose_parts_do_not_join_up_is_refused() {
    let network = Document::stage(&file(2, "cycles"), "network");
    let whole = &network.header["emulator"]["factors"][0]["flows"][0];
    let changes = [
        ("/transforms", json!([])),
        ("/context", json!([])),
        ("/bijection", json!("spline")),
        ("/transforms/0/activation", json!("step")),
        ("/transforms/0/layers", json!([])),
        ("/transforms/0/skip/inputs", json!(7)),
        ("/transforms/0/skip/biases/length", json!(5)),
        ("/transforms/0/skip/weights/offset", json!(1_000_000)),
    ];
    for (pointer, value) in changes {
        let mut header = whole.clone();
        *header.pointer_mut(pointer).unwrap() = value;
        let flow = stored::decode::<Flow>(&network.with_header(&header));
        assert!(flow.is_none(), "{pointer}");
    }
}

/// Isocline 0.1 stored a failure's cause as its position in this list.
#[test]
fn the_failures_of_format_1_keep_their_causes() {
    let causes = [
        Cause::BlewUp,
        Cause::Undefined,
        Cause::Unstable,
        Cause::TooManySteps,
    ];
    // Postcard writes a variant as its position, and then its fields.
    let statuses: Vec<_> = (0..4_u32)
        .map(|cause| (2_u32, f64::from(cause) + 0.5, 1_u32, cause))
        .collect();
    let none = Vec::<f64>::new();
    let points = (4_u32, vec![0.1, 0.2, 0.3, 0.4]);
    let bank = encode(&(
        vec!["k"],
        vec!["y"],
        &none,
        points,
        statuses,
        &none,
        vec![0_u32; 4],
    ));
    let body = encode(&vec![("bank", 7_u128, vec![8_u128], "0.1.0", bank)]);
    let file = [
        &b"Isocline stages\n1\n"[..],
        &xxh3_64(&body).to_le_bytes(),
        &body,
    ]
    .concat();

    let (label, document) = stored::read(&file).unwrap().remove(0);
    assert_eq!(
        (label.key, label.purposes, label.first_format),
        (7, vec![8], 1)
    );
    let bank: Bank = stored::decode(&document).unwrap();
    let failure = |(index, cause)| {
        Status::Failed(Failure {
            time: index as f64 + 0.5,
            state: 1,
            cause,
        })
    };
    let expected: Vec<_> = causes.into_iter().enumerate().map(failure).collect();
    assert_eq!(bank.statuses, expected);
    assert_eq!(stored::decode(&stored::encode(&bank)), Some(bank));
}

#[test]
fn every_fixture_is_found_under_its_old_hashes_and_saved_again_unchanged() {
    for (format, name) in all_fixtures() {
        let file = file(format, &name);
        let (_, saved, _) = run_after(&file, true, &study(format, &name));
        let old = stored::read(&file).unwrap();
        for (label, document) in stored::read(&saved).unwrap() {
            let place = format!("the {} of {name}, format {format}", label.kind);
            let is_same_kind = |(old, _): &&Saved| old.kind == label.kind;
            let (old_label, old_document) = old.iter().find(is_same_kind).unwrap();
            assert_eq!(label.purposes, old_label.purposes, "{place}");
            assert_eq!(label.first_format, format, "{place}");
            assert!(document == *old_document, "{place} changed");
        }
    }
}

/// A bank has no purposes, so only its key can find it.
#[test]
fn the_bank_of_every_fixture_serves_without_its_network() {
    for (format, name) in all_fixtures() {
        // A summary takes long to learn, and its bank's key is made like any other.
        if name == "summary" {
            continue;
        }
        let mut stages = stored::read(&file(format, &name)).unwrap();
        stages.retain(|(label, _)| label.kind == "bank");
        let (report, _, work) = run_after(&stored::write(&stages), true, &study(format, &name));
        assert_eq!(work, [true, false], "{name}, format {format}");
        assert!(report.borrowed_from.is_some(), "{name}, format {format}");
    }
}
