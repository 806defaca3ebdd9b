//! The built-in typeface, and fitting text to a width.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, PxScale, ScaleFont, point};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontDesc, FontStyle, RGBColor, TextStyle};

use super::palette::{INK, MUTED};
use crate::text::shortened;

pub const TITLE: Type = Type { em: 40.0, is_bold: true, colour: INK };
pub const HEADING: Type = Type { em: 26.0, is_bold: true, colour: INK };
pub const BODY: Type = Type { em: 26.0, is_bold: false, colour: INK };
pub const CAPTION: Type = Type { colour: MUTED, ..BODY };
pub const SMALL: Type = Type { em: 23.0, ..CAPTION };
pub const VALUE: Type = Type { colour: INK, ..SMALL };

/// A plotters font size, divided by this, is the em that its SVG states.
const SIZE_PER_EM: f32 = 1.24;
/// SVG does not embed the typeface. The stand-ins are no wider than it.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold()]
        .map(|data| FontRef::try_from_slice(data).expect("the built-in font is valid"))
});

/// A size, weight and colour of text.
#[derive(Clone, Copy)]
pub struct Type {
    /// In pixels.
    pub em: f32,
    is_bold: bool,
    colour: RGBColor,
}

impl Type {
    /// For measuring and shaping text that has a plotters size and style.
    pub fn of(size: f64, style: FontStyle) -> Self {
        Self { em: size as f32 / SIZE_PER_EM, is_bold: matches!(style, FontStyle::Bold), ..BODY }
    }

    pub fn coloured(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    /// For plotters. The text is centred on its line.
    pub fn style(self, align: HPos) -> TextStyle<'static> {
        let weight = if self.is_bold { FontStyle::Bold } else { FontStyle::Normal };
        let font = FontDesc::new(FAMILY.into(), (self.em * SIZE_PER_EM).into(), weight);
        font.color(&self.colour).pos(Pos::new(align, VPos::Center))
    }

    pub fn face(self) -> &'static FontRef<'static> {
        &FACES[usize::from(self.is_bold)]
    }

    /// The glyphs of `text` on a baseline that starts at the origin, and their width.
    pub fn shape(self, text: &str) -> (Vec<Glyph>, f32) {
        let face = self.face();
        let scale = self.em * face.height_unscaled() / face.units_per_em().unwrap_or(1.0);
        let font = face.as_scaled(PxScale::from(scale));
        let mut width = 0.0;
        let place = |character: char| {
            let glyph = font.glyph_id(character).with_scale_and_position(scale, point(width, 0.0));
            // A browser takes a missing glyph from another font, where it may fill the em.
            width += if glyph.id.0 == 0 { self.em } else { font.h_advance(glyph.id) };
            glyph
        };
        (text.chars().map(place).collect(), width)
    }

    pub fn width(self, text: &str) -> i32 {
        self.shape(text).1.ceil() as i32
    }

    /// `text`, with as much of its middle cut out as it takes to fit `width`.
    pub fn fit(self, text: &str, width: i32) -> String {
        // No glyph that takes room is narrower than a fifth of the em.
        let most = text.chars().count().min((5.0 * width as f32 / self.em) as usize);
        let mut ever_shorter = (1..=most).rev().map(|length| shortened(text, length));
        ever_shorter.find(|text| self.width(text) <= width).unwrap_or_default()
    }

    /// `text` in lines that fit `width`, broken at spaces.
    pub fn wrap(self, text: &str, width: i32) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if self.width(&format!("{line} {word}")) <= width => {
                    *line = format!("{line} {word}");
                }
                _ => lines.push(self.fit(word, width)),
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_only_as_far_as_needed() {
        assert_eq!(BODY.fit("fixed-10", 400), "fixed-10");
        let cut = BODY.fit(&"watermark-".repeat(30), 400);
        assert!((370..=400).contains(&BODY.width(&cut)), "{cut}");
    }

    #[test]
    fn wrapping_keeps_every_word() {
        let text = "one two three four five six";
        let lines = BODY.wrap(text, 150);
        assert!(lines.iter().all(|line| BODY.width(line) <= 150));
        assert_eq!(lines.join(" "), text);
    }
}
