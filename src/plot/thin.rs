//! Fewer points that draw the same picture.

use super::figure::Point;
use super::layout::Frame;
pub use crate::math::extremes;

// Lengths in pixels.
/// A step shorter than this cannot be seen.
const SHORTEST_STEP: f64 = 0.7;
/// Two segments whose ends are this near meet, but for rounding.
const SAME_PLACE: f64 = 1e-6;
const DASH: f64 = 5.0;
const DASH_GAP: f64 = 4.0;

/// Every so many rows, so that at most `most` remain.
pub fn spaced(rows: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    (0..rows).step_by(rows.div_ceil(most).max(1))
}

/// The stretches of a line that lie inside the frame, in pixels, without steps too short to see.
pub fn visible(points: &[Point], frame: &Frame) -> Vec<Vec<Point>> {
    let mut stretches: Vec<Vec<Point>> = Vec::new();
    let mut end = None;
    let pixels: Vec<_> = points.iter().map(|&point| frame.pixel(point)).collect();
    for [from, to] in pixels
        .windows(2)
        .filter_map(|pair| clip(pair[0], pair[1], frame))
    {
        let is_joined = end.is_some_and(|end| distance(end, from) < SAME_PLACE);
        match stretches.last_mut().filter(|_| is_joined) {
            Some(stretch) if distance(stretch[stretch.len() - 1], to) < SHORTEST_STEP => {}
            Some(stretch) => stretch.push(to),
            None => stretches.push(vec![from, to]),
        }
        end = Some(to);
    }
    stretches
}

/// Cuts a line into dashes.
pub fn dashes(line: &[Point]) -> Vec<Vec<Point>> {
    let mut pieces = vec![line[..1].to_vec()];
    let mut left = DASH;
    for pair in line.windows(2) {
        let mut from = pair[0];
        let to = pair[1];
        while distance(from, to) > left {
            from = between(from, to, left / distance(from, to));
            pieces
                .last_mut()
                .expect("there is a first piece")
                .push(from);
            left = if pieces.len() % 2 == 1 {
                DASH_GAP
            } else {
                DASH
            };
            pieces.push(vec![from]);
        }
        left -= distance(from, to);
        pieces.last_mut().expect("there is a first piece").push(to);
    }
    pieces.into_iter().step_by(2).collect()
}

/// The part of a segment inside the frame (Liang and Barsky, 1984).
fn clip(from: Point, to: Point, frame: &Frame) -> Option<[Point; 2]> {
    let mut enter = 0.0_f64;
    let mut leave = 1.0_f64;
    for (side, low, length) in [(0, frame.left, frame.width), (1, frame.top, frame.height)] {
        let step = Some(to[side] - from[side]).filter(|step| step.is_finite())?;
        let [first, second] =
            [low - 0.5, low + length + 0.5].map(|edge| (edge - from[side]) / step);
        enter = enter.max(first.min(second));
        leave = leave.min(first.max(second));
    }
    (enter <= leave).then(|| [enter, leave].map(|share| frame.clamp(between(from, to, share))))
}

fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|side| from[side] + share * (to[side] - from[side]))
}

pub fn distance(from: Point, to: Point) -> f64 {
    libm::hypot(to[0] - from[0], to[1] - from[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_lone_spike() {
        let mut values = vec![0.0; 1_000_000];
        values[123_457] = 9.0;
        let kept = extremes(&values, 4000);
        assert!(kept.len() <= 4002 && kept.contains(&123_457) && kept.is_sorted());
        assert!(
            !spaced(values.len(), 4000).any(|row| row == 123_457),
            "even spacing would have lost it"
        );
    }
}
