//! Drawing the marks of a panel.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::figure::{Mark, Point, Stroke};
use super::font::{Type, VALUE};
use super::palette::{Shape, Symbol};

pub type Canvas<Backend> = DrawingArea<Backend, Shift>;
pub type Drawn<Backend> = Result<(), DrawingAreaErrorKind<<Backend as DrawingBackend>::ErrorType>>;
pub type Pixel = (i32, i32);

/// From a symbol's centre to the text beside it, in pixels.
pub const TEXT_OFFSET: i32 = 20;
/// Half the length of an error bar's cap.
const CAP: i32 = 8;

/// A rectangle of pixels.
#[derive(Debug, Clone)]
pub struct Frame {
    pub x: Range<i32>,
    pub y: Range<i32>,
}

/// Draws `marks`, which `to_pixel` places within `frame`.
pub fn draw<B: DrawingBackend>(
    canvas: &Canvas<B>,
    marks: &[Mark],
    frame: &Frame,
    to_pixel: impl Fn(Point) -> Pixel,
) -> Drawn<B> {
    let path = |points: &[Point]| simplified(points.iter().copied().map(&to_pixel));
    let mut taken: Vec<Frame> =
        marks.iter().filter_map(|mark| footprint(mark, &to_pixel)).collect();
    for mark in marks {
        match mark {
            Mark::Line(points, colour, Stroke::Dashed) => {
                canvas.draw(&DashedPathElement::new(
                    path(points),
                    12,
                    8,
                    colour.stroke_width(3),
                ))?;
            }
            Mark::Line(points, colour, stroke) => {
                let width = if *stroke == Stroke::Thin { 3 } else { 5 };
                canvas.draw(&PathElement::new(path(points), colour.stroke_width(width)))?;
            }
            Mark::Area(points, colour) => {
                let mut outline = path(points);
                let ends = [outline.last(), outline.first()].map(|end| Some((end?.0, frame.y.end)));
                outline.extend(ends.into_iter().flatten());
                canvas.draw(&Polygon::new(outline, colour.filled()))?;
            }
            Mark::Band(outline, colour) => {
                canvas.draw(&Polygon::new(path(outline), colour.mix(0.2).filled()))?;
            }
            Mark::Dot(at, colour) => {
                canvas.draw(&Circle::new(to_pixel(*at), 5, colour.filled()))?
            }
            Mark::Label(at, lines, colour) => {
                let (x, y) = to_pixel(*at);
                for (number, line) in (0..).zip(lines) {
                    let middle = y + 13 * (2 * number + 1 - lines.len() as i32);
                    text(canvas, line, VALUE.coloured(*colour), HPos::Center, (x, middle))?;
                }
            }
            Mark::Box(corners, colour) => {
                canvas.draw(&Rectangle::new(corners.map(&to_pixel), colour.filled()))?;
            }
            Mark::Whisker(ends, colour) => {
                let [from, to] = ends.map(&to_pixel);
                let (across, down) = if from.1 == to.1 { (0, CAP) } else { (CAP, 0) };
                let cap = |(x, y): Pixel| [(x - across, y - down), (x + across, y + down)];
                for line in [[from, to], cap(from), cap(to)].into_iter().filter(|_| from != to) {
                    canvas.draw(&PathElement::new(line, colour.stroke_width(3)))?;
                }
            }
            Mark::Symbol(at, look) => symbol(canvas, to_pixel(*at), *look)?,
            Mark::Value(at, words) => {
                let (x, y) = to_pixel(*at);
                text(canvas, words, VALUE, HPos::Left, (x + TEXT_OFFSET, y))?;
            }
            Mark::Tag(at, words, colour) => {
                if let Some(place) = free_place(to_pixel(*at), VALUE.width(words), frame, &taken) {
                    text(
                        canvas,
                        words,
                        VALUE.coloured(*colour),
                        HPos::Left,
                        (place.x.start, place.middle().1),
                    )?;
                    taken.push(place);
                }
            }
        }
    }
    Ok(())
}

/// Draws one line of text, centred on `at.1`.
pub fn text<B: DrawingBackend>(
    canvas: &Canvas<B>,
    words: &str,
    font: Type,
    align: HPos,
    at: Pixel,
) -> Drawn<B> {
    if words.is_empty() { Ok(()) } else { canvas.draw_text(words, &font.style(align), at) }
}

impl Frame {
    pub fn middle(&self) -> Pixel {
        (self.x.start.midpoint(self.x.end), self.y.start.midpoint(self.y.end))
    }

    fn around(a: Pixel, b: Pixel, margin: i32) -> Self {
        let span = |a: i32, b: i32| a.min(b) - margin..a.max(b) + margin;
        Self { x: span(a.0, b.0), y: span(a.1, b.1) }
    }

    fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Range<i32>, b: &Range<i32>| a.start < b.end && b.start < a.end;
        meet(&self.x, &other.x) && meet(&self.y, &other.y)
    }
}

fn symbol<B: DrawingBackend>(canvas: &Canvas<B>, (x, y): Pixel, look: Symbol) -> Drawn<B> {
    // A regular figure whose corners take their distances from `radii` in turn.
    let (corners, radii, turn): (u32, [f64; 2], f64) = match look.shape {
        Shape::Circle => (0, [11.0; 2], 0.0),
        Shape::Square => (4, [14.0; 2], 0.125),
        Shape::Up => (3, [15.0; 2], 0.0),
        Shape::Diamond => (4, [14.0; 2], 0.0),
        Shape::Down => (3, [15.0; 2], 0.5),
        Shape::Star => (10, [16.0, 8.0], 0.0),
        Shape::Cross => {
            let stroke = |lean: i32| [(x - 10, y - lean), (x + 10, y + lean)];
            let strokes =
                [10, -10].map(|lean| PathElement::new(stroke(lean), look.colour.stroke_width(4)));
            return strokes.iter().try_for_each(|stroke| canvas.draw(stroke));
        }
    };
    let fill = |scale: f64, colour: RGBColor| {
        let corner = |number: u32| {
            let radius = scale * radii[number as usize % 2];
            let angle = std::f64::consts::TAU * (turn + f64::from(number) / f64::from(corners));
            (x + (radius * angle.sin()).round() as i32, y - (radius * angle.cos()).round() as i32)
        };
        match corners {
            0 => canvas.draw(&Circle::new((x, y), (scale * radii[0]) as i32, colour.filled())),
            _ => canvas
                .draw(&Polygon::new(Vec::from_iter((0..corners).map(corner)), colour.filled())),
        }
    };
    fill(1.0, look.colour)?;
    if look.is_hollow { fill(0.58, WHITE) } else { Ok(()) }
}

/// The pixels that a tag must stay out of.
fn footprint(mark: &Mark, to_pixel: impl Fn(Point) -> Pixel) -> Option<Frame> {
    match mark {
        Mark::Symbol(at, _) => Some(Frame::around(to_pixel(*at), to_pixel(*at), 15)),
        Mark::Dot(at, _) => Some(Frame::around(to_pixel(*at), to_pixel(*at), 4)),
        Mark::Whisker([from, to], _) => Some(Frame::around(to_pixel(*from), to_pixel(*to), CAP)),
        _ => None,
    }
}

/// A place next to a symbol for text of `width` that is within `frame` and clear of `taken`.
fn free_place((x, y): Pixel, width: i32, frame: &Frame, taken: &[Frame]) -> Option<Frame> {
    let (right, left, centred) = (x + TEXT_OFFSET, x - TEXT_OFFSET - width, x - width / 2);
    let (above, below) = (y - 30, y + 30);
    let starts = [y, above, below].into_iter().flat_map(|y| [(right, y), (left, y), (centred, y)]);
    starts.map(|(x, y)| Frame { x: x..x + width, y: y - 14..y + 14 }).find(|place| {
        let holds = |outer: &Range<i32>, inner: &Range<i32>| {
            outer.start < inner.start && inner.end < outer.end
        };
        holds(&frame.x, &place.x)
            && holds(&frame.y, &place.y)
            && !taken.iter().any(|other| other.overlaps(place))
    })
}

/// Drops repeated pixels and the inner ones of level stretches, which keeps SVG small.
fn simplified(pixels: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let mut path: Vec<Pixel> = Vec::new();
    for pixel in pixels {
        match path.as_mut_slice() {
            [.., last] if *last == pixel => {}
            [.., before, last] if before.1 == last.1 && last.1 == pixel.1 => *last = pixel,
            _ => path.push(pixel),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_avoids_the_edge_and_other_marks() {
        let frame = Frame { x: 0..500, y: 0..300 };
        let beside = free_place((450, 150), 100, &frame, &[]).unwrap();
        assert_eq!(beside.x, 330..430);
        let moved = free_place((450, 150), 100, &frame, std::slice::from_ref(&beside)).unwrap();
        assert!(!moved.overlaps(&beside));
        assert!(free_place((450, 150), 600, &frame, &[]).is_none());
    }
}
