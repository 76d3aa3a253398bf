//! The one palette. Series take Okabe and Ito's colours and maps take viridis: both survive colour blindness.

use plotters::style::RGBColor;

/// A colour by its role, so that a figure can be drawn light or dark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Colour {
    Series(usize),
    /// A place on a map's scale, from 0 to 1.
    Level(f64),
    /// A place on a map of differences, from -1 to 1.
    Signed(f64),
    Text,
    Muted,
    Faint,
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Light,
    Dark,
}

/// Later series repeat them.
pub(super) const SERIES_COLOURS: usize = 7;
const LIGHT_SERIES: [u32; SERIES_COLOURS] = [
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x6b5b3e,
];
const DARK_SERIES: [u32; SERIES_COLOURS] = [
    0x56b4e9, 0xf0883e, 0x2fc79b, 0xe29ac3, 0xf0e442, 0x3d8fd1, 0xc4b393,
];
const VIRIDIS: [u32; 6] = [0x440154, 0x414487, 0x2a788e, 0x22a884, 0x7ad151, 0xfde725];

impl Theme {
    pub(super) fn rgb(self, colour: Colour) -> RGBColor {
        let pick = |light, dark| channels(if self == Self::Light { light } else { dark });
        let [red, green, blue] = match colour {
            Colour::Series(index) => pick(
                LIGHT_SERIES[index % SERIES_COLOURS],
                DARK_SERIES[index % SERIES_COLOURS],
            ),
            Colour::Level(level) => {
                let place = level.clamp(0.0, 1.0) * (VIRIDIS.len() - 1) as f64;
                blend(
                    channels(VIRIDIS[place as usize]),
                    channels(VIRIDIS[place.ceil() as usize]),
                    place.fract(),
                )
            }
            Colour::Signed(level) => {
                let side = usize::from(level > 0.0);
                blend(
                    pick(0xeeeeee, 0x343a42),
                    pick(LIGHT_SERIES[side], DARK_SERIES[side]),
                    level.abs().min(1.0),
                )
            }
            Colour::Text => pick(0x1d2329, 0xe6e9ec),
            Colour::Muted => pick(0x5d6772, 0x9ba6b1),
            Colour::Faint => pick(0xe8eaec, 0x282e35),
            Colour::Background => pick(0xffffff, 0x14181c),
        };
        RGBColor(red, green, blue)
    }
}

fn blend(from: [u8; 3], to: [u8; 3], share: f64) -> [u8; 3] {
    [0, 1, 2].map(|at| (from[at] as f64 + share * (to[at] as f64 - from[at] as f64)) as u8)
}

fn channels(hex: u32) -> [u8; 3] {
    let [_, red, green, blue] = hex.to_be_bytes();
    [red, green, blue]
}
