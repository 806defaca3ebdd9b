//! Matching a line against a format.

use super::directives::Piece;
use super::field::{ABSENT, Detail, Field, Role, Shape};
use crate::input::InputError;
use crate::input::text::quoted;

/// A format as a row of fields, each with the text that follows it.
#[derive(Debug, Clone)]
pub(super) struct Pattern {
    opening: Vec<u8>,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
struct Step {
    field: Field,
    /// Empty after [`Shape::Text`] only at the end of the line.
    then: Vec<u8>,
    /// What the field held in the last line.
    value: i64,
    /// How much of that line was left after it and `then`.
    left: usize,
}

/// The furthest that a line agreed with a pattern.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mismatch {
    /// The number of fields that were reached.
    fields: usize,
    /// Where the last of them starts in the line.
    offset: usize,
}

impl Pattern {
    pub fn new(pieces: Vec<Piece>) -> Result<Self, InputError> {
        let (mut opening, mut steps) = (Vec::new(), Vec::<Step>::new());
        for piece in pieces {
            match (piece, steps.last_mut()) {
                (Piece::Literal(text), None) => opening.extend(text.bytes()),
                (Piece::Literal(text), Some(last)) => last.then.extend(text.bytes()),
                (Piece::Field(field), Some(last)) if last.is_open_text() => {
                    if field.role.is_time() {
                        let [text, number] = [&last.field.name, &field.name].map(quoted);
                        return Err(InputError::new(format!("nothing parts {text} from {number}"))
                            .remedy("have the server write a space between them"));
                    }
                    last.field.name += &field.name;
                    // As in `$host$request_uri`.
                    if field.role == Role::Detail(Detail::Request) {
                        last.field.role = field.role;
                    }
                }
                (Piece::Field(field), _) => {
                    steps.push(Step { field, then: Vec::new(), value: ABSENT, left: 0 });
                }
            }
        }
        Ok(Self { opening, steps })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.steps.iter().map(|step| &step.field)
    }

    pub fn ends_in_time(&self) -> bool {
        self.steps.last().is_some_and(|Step { field, then, .. }| {
            let is_number = !matches!(field.shape, Shape::Calendar(_));
            then.is_empty() && is_number && field.role.is_time()
        })
    }

    /// What field number `index` held in the line that was last matched.
    #[inline]
    pub fn value(&self, index: usize) -> Option<i64> {
        Some(self.steps[index].value).filter(|&value| value != ABSENT)
    }

    /// The text of field number `index` in `line`, which was last matched.
    #[inline]
    pub fn text<'a>(&self, index: usize, line: &'a [u8]) -> &'a [u8] {
        let before = index.checked_sub(1).map(|before| line.len() - self.steps[before].left);
        let Step { left, then, .. } = &self.steps[index];
        &line[before.unwrap_or(self.opening.len())..line.len() - left - then.len()]
    }

    /// Reads the values of `line`.
    ///
    /// A text field ends at the first place where the rest fits, so it may hold spaces and
    /// quotes, escaped or not. As with `*` in a file pattern, only the latest text field ever
    /// has to be lengthened, and the time stays linear in the line's length.
    #[inline]
    pub fn read(&mut self, line: &[u8]) -> Result<(), Mismatch> {
        let mut furthest = Mismatch::default();
        let mut rest = strip(line, &self.opening).ok_or(furthest)?;
        // The latest text field, and the part of the line in which it may end instead.
        let mut retry = None;
        let mut index = 0;
        loop {
            let after = match self.steps.get_mut(index) {
                None if rest.trim_ascii_start().is_empty() => return Ok(()),
                None => None,
                Some(step) if step.is_open_text() => return Ok(()),
                Some(Step { field: Field { shape: Shape::Text, .. }, then, .. }) => {
                    let end = find(rest, then);
                    retry = end.map(|end| (index, &rest[end + 1..]));
                    end.map(|end| &rest[end + then.len()..])
                }
                Some(step) => step.field.shape.read(rest).and_then(|(value, length)| {
                    step.value = value;
                    strip(&rest[length..], &step.then)
                }),
            };
            (index, rest) = match after {
                Some(after) => {
                    self.steps[index].left = after.len();
                    (index + 1, after)
                }
                None => {
                    if index >= furthest.fields {
                        furthest = Mismatch { fields: index + 1, offset: line.len() - rest.len() };
                    }
                    retry.ok_or(furthest)?
                }
            };
        }
    }

    /// Says where `line` parts from the pattern.
    pub fn explain(&self, line: &[u8], mismatch: Mismatch) -> String {
        let found = match &line[mismatch.offset..] {
            [] => "ends".to_owned(),
            rest => format!("has {}", quoted(rest)),
        };
        let expected = match mismatch.fields.checked_sub(1).map(|index| self.steps.get(index)) {
            None => format!("starts with {}", quoted(&self.opening)),
            Some(None) => "ends".to_owned(),
            Some(Some(step)) => {
                format!("has {}", quoted([step.field.name.as_bytes(), &step.then].concat()))
            }
        };
        format!("where the format {expected}, the line {found}")
    }
}

impl Step {
    fn is_open_text(&self) -> bool {
        matches!(self.field.shape, Shape::Text) && self.then.is_empty()
    }
}

/// `strip_prefix` without the call to `memcmp`, which costs more than these few bytes do.
#[inline(always)]
fn strip<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.iter().zip(prefix).all(|(a, b)| a == b).then_some(rest)
}

/// Where `literal`, which is not empty, first stands in `text`.
#[inline(always)]
fn find(text: &[u8], literal: &[u8]) -> Option<usize> {
    memchr::memchr_iter(literal[0], text).find(|&at| strip(&text[at..], literal).is_some())
}
