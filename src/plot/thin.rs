//! Fewer points that draw the same picture.

use super::figure::Point;
use super::layout::Frame;

// Lengths in pixels.
/// A step shorter than this cannot be seen.
const SHORTEST_STEP: f64 = 0.7;
/// Two segments whose ends are this near meet, but for rounding.
const SAME_PLACE: f64 = 1e-6;
/// Within a column this narrow, only the ends and the extremes of a line can be told apart.
const COLUMN: f64 = 0.5;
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
    stretches.iter().map(|line| by_column(line)).collect()
}

/// Keeps the first, lowest, highest and last of the points that follow each other in one column.
fn by_column(line: &[Point]) -> Vec<Point> {
    let column = |point: &Point| (point[0] / COLUMN).floor();
    let mut kept = Vec::new();
    for points in line.chunk_by(|a, b| column(a) == column(b)) {
        let by_height = |a: &usize, b: &usize| points[*a][1].total_cmp(&points[*b][1]);
        let lowest = (0..points.len()).min_by(by_height).unwrap_or(0);
        let highest = (0..points.len()).max_by(by_height).unwrap_or(0);
        let mut rows = vec![
            0,
            lowest.min(highest),
            lowest.max(highest),
            points.len() - 1,
        ];
        rows.dedup();
        kept.extend(rows.into_iter().map(|row| points[row]));
    }
    kept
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
    fn a_crowded_line_keeps_its_ends_and_its_extremes() {
        let mut line: Vec<Point> = (0..10_000)
            .map(|at| [f64::from(at) / 1000.0, f64::from(at % 7)])
            .collect();
        line[4321][1] = 90.0;
        let kept = by_column(&line);
        assert!(kept.len() <= 80 && kept.contains(&line[4321]));
        assert_eq!([kept[0], kept[kept.len() - 1]], [line[0], line[9999]]);
    }
}
