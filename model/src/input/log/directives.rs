//! The fields of each server's format language, with their units and the moment they mark.
//!
//! The sources are nginx's `ngx_http_log_module`, Apache's `mod_log_config.c`, PHP-FPM's
//! `fpm_log.c` and gunicorn's `glogging.py`.

use super::Server;
use super::field::{
    Calendar, Detail, Edge, Field, Role, Shape, decimal_duration, parts, whole_duration,
};
use crate::input::InputError;
use crate::input::text::quoted;
use crate::time::{MICROSECOND, MILLISECOND, Nanos, SECOND};

/// A stretch of a format.
pub(super) enum Piece {
    Literal(String),
    Field(Field),
}

/// The Common Log Format's stamp.
const COMMON_STAMP: &str = "%d/%b/%Y:%H:%M:%S %z";
const TEXT: (Shape, Role) = (Shape::Text, Role::Nothing);
const COUNT: (Shape, Role) = (Shape::whole(1), Role::Nothing);
const STATUS: (Shape, Role) = (Shape::whole(1), Role::Detail(Detail::Status));

const fn text(detail: Detail) -> (Shape, Role) {
    (Shape::Text, Role::Detail(detail))
}

/// Splits a format string into its literal text and its fields.
pub(super) fn pieces(server: Server, mut format: &str) -> Result<Vec<Piece>, InputError> {
    let mut pieces = Vec::new();
    while let Some(start) = format.find(server.marker()) {
        pieces.push(Piece::Literal(format[..start].to_owned()));
        let mut directive = Directive { whole: &format[start..], length: 1, pieces: &mut pieces };
        let is_known = match server {
            Server::Nginx => directive.nginx(),
            _ if directive.take("%") => directive.literal("%"),
            Server::Apache => directive.apache(),
            Server::PhpFpm => directive.php_fpm(),
            Server::Gunicorn => directive.gunicorn(),
        };
        if is_known.is_none() {
            let name = quoted(directive.name());
            return Err(InputError::new(format!("{name} is not a field that can be read"))
                .remedy(format!("check it, and that {} wrote the log", server.name())));
        }
        format = directive.rest();
    }
    pieces.push(Piece::Literal(format.to_owned()));
    Ok(pieces)
}

/// One directive while it is read. Its methods give `None` if it is not valid.
struct Directive<'a, 'b> {
    /// The format from the directive's marker on.
    whole: &'a str,
    /// How much of that is read.
    length: usize,
    pieces: &'b mut Vec<Piece>,
}

impl<'a> Directive<'a, '_> {
    fn nginx(&mut self) -> Option<()> {
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let name = self.between("{", '}').unwrap_or_else(|| self.take_while(is_in_name));
        let field = match name.to_lowercase().as_str() {
            "" => return None,
            "time_local" => return self.calendar(COMMON_STAMP, Edge::End),
            "time_iso8601" => return self.calendar("%Y-%m-%dT%H:%M:%S%:z", Edge::End),
            "msec" => {
                let parts = parts::UNIX | parts::FRACTION;
                (Shape::Decimal(SECOND), Role::Stamp { edge: Edge::End, parts, step: MILLISECOND })
            }
            "request_time" => decimal_duration(SECOND),
            "upstream_response_time" => (Shape::Sum(SECOND), Role::Upstream),
            "upstream_connect_time"
            | "upstream_header_time"
            | "upstream_queue_time"
            | "upstream_status"
            | "upstream_response_length"
            | "upstream_bytes_received"
            | "upstream_bytes_sent" => (Shape::Sum(1), Role::Nothing),
            "request" | "request_uri" => text(Detail::Request),
            "uri" | "document_uri" => text(Detail::Script),
            "status" => STATUS,
            "body_bytes_sent"
            | "bytes_sent"
            | "request_length"
            | "connection"
            | "connection_requests"
            | "pid" => COUNT,
            _ => TEXT,
        };
        self.field(field)
    }

    fn apache(&mut self) -> Option<()> {
        let is_condition = |letter: char| letter.is_ascii_digit() || "!,<>".contains(letter);
        self.take_while(is_condition);
        let argument = self.between("{", '}').unwrap_or_default();
        self.take_while(is_condition);
        let field = match (self.letter()?, argument.to_lowercase().as_str()) {
            ('t', _) => return self.apache_stamp(argument),
            ('D', _) | ('T', "us") => whole_duration(MICROSECOND),
            ('T', "ms") => whole_duration(MILLISECOND),
            ('T', "" | "s") => whole_duration(SECOND),
            ('T', _) => return None,
            ('r' | 'U', _) => text(Detail::Request),
            ('s', _) => STATUS,
            ('a' | 'h', _) => text(Detail::Client),
            ('p', "remote") => (Shape::whole(1), Role::Detail(Detail::Port)),
            ('k', _) => (Shape::whole(1), Role::Detail(Detail::Earlier)),
            ('X', _) => text(Detail::Afterwards),
            ('b' | 'B' | 'I' | 'O' | 'S' | 'p', _) => COUNT,
            ('^', _) => self.letter().and(self.letter()).and(Some(TEXT))?,
            // Modules add letters of their own.
            (letter, _) => letter.is_ascii_alphabetic().then_some(TEXT)?,
        };
        self.field(field)
    }

    fn apache_stamp(&mut self, argument: &str) -> Option<()> {
        let (edge, layout) = match argument.split_once(':').unwrap_or((argument, "")) {
            ("begin", layout) => (Edge::Start, layout),
            ("end", layout) => (Edge::End, layout),
            _ => (Edge::Start, argument),
        };
        let number = |step: Nanos, digits, parts| {
            (Shape::Whole { unit: step, digits }, Role::Stamp { edge, parts, step })
        };
        let field = match layout {
            "" => return self.bracketed_stamp(edge),
            "sec" => number(SECOND, 10, parts::UNIX),
            "msec" => number(MILLISECOND, 13, parts::UNIX | parts::FRACTION),
            "usec" => number(MICROSECOND, 16, parts::UNIX | parts::FRACTION),
            "msec_frac" => number(MILLISECOND, 3, parts::FRACTION),
            "usec_frac" => number(MICROSECOND, 6, parts::FRACTION),
            _ => return self.calendar(layout, edge),
        };
        self.field(field)
    }

    fn php_fpm(&mut self) -> Option<()> {
        let argument = self.between("{", '}');
        let layout = argument.unwrap_or(COMMON_STAMP);
        let field = match (self.letter()?, argument.unwrap_or_default().to_lowercase().as_str()) {
            ('t', _) => return self.calendar(layout, Edge::Start),
            ('T', _) => return self.calendar(layout, Edge::End),
            ('d', "" | "seconds") => decimal_duration(SECOND),
            ('d', "milli" | "milliseconds" | "mili" | "miliseconds") => {
                decimal_duration(MILLISECOND)
            }
            ('d', "micro" | "microseconds") => whole_duration(MICROSECOND),
            ('l' | 'M' | 'p' | 'P' | 's', _) => COUNT,
            ('e', "request_uri") => text(Detail::Request),
            ('r', _) => text(Detail::Script),
            ('C' | 'e' | 'f' | 'm' | 'n' | 'o' | 'q' | 'Q' | 'R' | 'u', _) => TEXT,
            _ => return None,
        };
        self.field(field)
    }

    fn gunicorn(&mut self) -> Option<()> {
        let name = self.between("(", ')')?;
        let width = self.take_while(|letter| letter.is_ascii_digit() || "-.".contains(letter));
        self.letter().filter(|conversion| "sdi".contains(*conversion))?;
        let field = match name {
            "t" | "T" | "M" | "D" | "L" if !width.is_empty() => return None,
            "t" => return self.bracketed_stamp(Edge::End),
            "T" => whole_duration(SECOND),
            "M" => whole_duration(MILLISECOND),
            "D" => whole_duration(MICROSECOND),
            "L" => (Shape::Decimal(SECOND), Role::Duration { step: MICROSECOND }),
            "r" | "U" => text(Detail::Request),
            "b" if width.is_empty() => COUNT,
            _ => TEXT,
        };
        self.field(field)
    }

    fn bracketed_stamp(&mut self, edge: Edge) -> Option<()> {
        self.literal("[");
        self.calendar(COMMON_STAMP, edge)?;
        self.literal("]")
    }

    fn calendar(&mut self, layout: &str, edge: Edge) -> Option<()> {
        // The text around the conversions marks where other fields end.
        let (before, rest) = layout.split_at(layout.find('%').unwrap_or(layout.len()));
        let (conversions, after) = rest.split_at(rest.trim_end().len());
        self.literal(before);
        match conversions {
            "" => Some(()),
            "%Z" => self.field(TEXT),
            _ => self.field(Calendar::field(conversions, edge)?),
        }?;
        self.literal(after)
    }

    fn field(&mut self, (shape, role): (Shape, Role)) -> Option<()> {
        self.pieces.push(Piece::Field(Field { name: self.name().to_owned(), shape, role }));
        Some(())
    }

    fn literal(&mut self, text: &str) -> Option<()> {
        self.pieces.push(Piece::Literal(text.to_owned()));
        Some(())
    }

    fn name(&self) -> &'a str {
        &self.whole[..self.length]
    }

    fn rest(&self) -> &'a str {
        &self.whole[self.length..]
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest().starts_with(text).then(|| self.length += text.len()).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|letter| !belongs(letter)).unwrap_or(rest.len());
        self.length += length;
        &rest[..length]
    }

    fn letter(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|letter| self.length += letter.len_utf8())
    }

    fn between(&mut self, open: &str, close: char) -> Option<&'a str> {
        let (inside, _) = self.rest().strip_prefix(open)?.split_once(close)?;
        self.length += open.len() + inside.len() + close.len_utf8();
        Some(inside)
    }
}
