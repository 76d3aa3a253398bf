//! The keyboard's way about a figure: a cursor that stands in for the pointer.

use isocline::plot::{Frame, Point};

pub const HELP: &str = "Arrow keys read values. Plus and minus zoom.";
/// One press moves this share of a panel, or with Shift a fifth of it.
const STEP: f64 = 0.05;

pub enum Action {
    Move(Point),
    /// To the part of a panel between these corners, bottom left and top right.
    ZoomIn(usize, Point, Point),
    ZoomOut,
    Pick(usize, Point),
}

/// What a key does with the cursor at `pixel`. In a `stacked` figure height tells nothing, so up and down change panel.
pub fn action(
    key: &str,
    fine: bool,
    pixel: Option<Point>,
    frames: &[Frame],
    stacked: bool,
) -> Option<Action> {
    let held =
        pixel.and_then(|pixel| Some((frames.iter().position(|frame| frame.holds(pixel))?, pixel)));
    let (panel, [x, y]) = held.unwrap_or((0, centre(frames.first()?)));
    let frame = &frames[panel];
    let [across, down] = match key {
        "ArrowLeft" => [-1.0, 0.0],
        "ArrowRight" => [1.0, 0.0],
        "ArrowUp" => [0.0, -1.0],
        "ArrowDown" => [0.0, 1.0],
        "+" | "=" => {
            let corner = |side: f64| {
                frame.clamp([x + side * frame.width / 4.0, y - side * frame.height / 4.0])
            };
            return Some(Action::ZoomIn(panel, corner(-1.0), corner(1.0)));
        }
        "-" => return Some(Action::ZoomOut),
        "Enter" => return Some(Action::Pick(panel, [x, y])),
        _ => return None,
    };
    let step = if fine { STEP / 5.0 } else { STEP };
    let ahead = [
        x + across * step * frame.width,
        y + down * step * frame.height,
    ];
    let next = panel
        .checked_add_signed((across + down) as isize)
        .and_then(|next| frames.get(next));
    Some(Action::Move(match next {
        Some(next) if stacked && down != 0.0 => [x, centre(next)[1]],
        Some(next) if !stacked && !frame.holds(ahead) => centre(next),
        _ => frame.clamp(ahead),
    }))
}

pub fn centre(frame: &Frame) -> Point {
    [
        frame.left + frame.width / 2.0,
        frame.top + frame.height / 2.0,
    ]
}
