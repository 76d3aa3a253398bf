//! Fewer points that draw the same picture.

use super::{Frame, Point};
pub use crate::math::extremes;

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
        match stretches
            .last_mut()
            .filter(|_| end.is_some_and(|end| distance(end, from) < 1e-6))
        {
            Some(stretch) if distance(stretch[stretch.len() - 1], to) < 0.7 => {}
            Some(stretch) => stretch.push(to),
            None => stretches.push(vec![from, to]),
        }
        end = Some(to);
    }
    stretches
}

/// Cuts a line into dashes, 5 pixels on and 4 off.
pub fn dashes(line: &[Point]) -> Vec<Vec<Point>> {
    let mut pieces = vec![line[..1].to_vec()];
    let mut left = 5.0;
    for pair in line.windows(2) {
        let mut from = pair[0];
        let to = pair[1];
        while distance(from, to) > left {
            from = between(from, to, left / distance(from, to));
            pieces
                .last_mut()
                .expect("there is a first piece")
                .push(from);
            left = if pieces.len() % 2 == 1 { 4.0 } else { 5.0 };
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
