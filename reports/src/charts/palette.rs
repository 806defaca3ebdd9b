//! The colour and the symbol of each strategy.

use plotters::style::RGBColor;

pub const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub const MUTED: RGBColor = RGBColor(0x59, 0x63, 0x6e);
pub const GRID: RGBColor = RGBColor(0xe4, 0xe8, 0xec);
/// For what belongs to no strategy.
pub const NEUTRAL: RGBColor = RGBColor(0xb8, 0xbf, 0xc7);
/// Workers that are starting. No strategy has this colour.
pub const YELLOW: RGBColor = RGBColor(0xf0, 0xe4, 0x42);
/// A value from queueing theory.
pub const EXACT: Symbol = Symbol { shape: Shape::Cross, colour: INK, is_hollow: false };
/// The numbers of colours and of shapes have no common factor, so this many pairs differ.
pub const DISTINCT: usize = COLOURS.len() * SHAPES.len();

/// Okabe and Ito's colours for colour-blind readers, with an indigo for their yellow and black.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x44, 0x33, 0x99),
];
const SHAPES: [Shape; 6] =
    [Shape::Circle, Shape::Square, Shape::Up, Shape::Diamond, Shape::Down, Shape::Star];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub shape: Shape,
    pub colour: RGBColor,
    pub is_hollow: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Circle,
    Square,
    Up,
    Diamond,
    Down,
    Star,
    Cross,
}

pub fn colour(strategy: usize) -> RGBColor {
    COLOURS[strategy % COLOURS.len()]
}

pub fn symbol(strategy: usize) -> Symbol {
    Symbol { shape: SHAPES[strategy % SHAPES.len()], colour: colour(strategy), is_hollow: false }
}

/// `colour`, thinned with white.
pub fn pale(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let [red, green, blue] = [red, green, blue].map(|part| 255 - (255 - part) / 3);
    RGBColor(red, green, blue)
}

/// `colour`, dark enough for text.
pub fn dark(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    RGBColor(red - red / 5, green - green / 5, blue - blue / 5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_strategies_look_alike() {
        let symbols: std::collections::HashSet<_> = (0..DISTINCT).map(symbol).collect();
        assert_eq!(symbols.len(), DISTINCT);
    }
}
