//! Kinds of request, told apart by their paths. Only a hash of each is held, and only while reading.

use hashbrown::HashMap;

use crate::random::mix;

/// The number for a request whose path is not logged.
pub(super) const NO_PATH: u16 = 0;
/// Routes beyond this many share a number.
const MOST: usize = 4096;

/// What a path's ending says of the response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Page,
    /// A style sheet, script, image or font: nearly always a file, but an application can make one.
    Asset,
    /// A video or an archive, whose duration is that of its download.
    Download,
}

/// Numbers the routes as they come. A path's query and the parts that look like ids do not count.
#[derive(Clone)]
pub(super) struct Routes {
    numbers: HashMap<u64, u16>,
    /// By number. The first three are for routes beyond the limit.
    pub contents: Vec<Content>,
}

impl Default for Routes {
    fn default() -> Self {
        let contents = vec![Content::Page, Content::Asset, Content::Download];
        Self { numbers: HashMap::new(), contents }
    }
}

impl Routes {
    /// The number for a path, a request line such as `GET /item/12?a=b HTTP/1.1`, or a plain name.
    #[inline]
    pub fn number(&mut self, request: &[u8]) -> u16 {
        let (method, target) =
            request.split_at(memchr::memchr(b'/', request).unwrap_or(request.len()));
        let path = &target[..memchr::memchr2(b'?', b' ', target).unwrap_or(target.len())];
        let ending = memchr::memrchr2(b'.', b'/', path).map_or(&[][..], |at| &path[at..]);
        let content = content(ending);
        let segments = path.split(|&byte| byte == b'/').skip(1);
        let key = match content {
            Content::Page => segments.map(fixed_part).fold(hash(0, method), hash),
            // Files are judged by their top folder and their type.
            _ => {
                let folder = segments.clone().next().filter(|_| segments.count() > 1);
                hash(hash(1, folder.unwrap_or_default()), ending)
            }
        };
        match self.numbers.get(&key) {
            Some(&number) => number,
            None if self.contents.len() == MOST => content as u16,
            None => {
                self.numbers.insert(key, self.contents.len() as u16);
                self.contents.push(content);
                self.contents.len() as u16 - 1
            }
        }
    }
}

/// Nothing for an id or a slug, such as `1234`, `9f2c1a` or `how-pools-grow`. `v2` is neither.
#[inline]
fn fixed_part(segment: &[u8]) -> &[u8] {
    let is_version = matches!(segment, [b'v', _] | [b'v', _, _]);
    let has_digit = !is_version && segment.iter().any(u8::is_ascii_digit);
    let is_slug = segment.iter().filter(|&&byte| byte == b'-').count() >= 2;
    if has_digit || is_slug { &[] } else { segment }
}

#[inline]
fn content(ending: &[u8]) -> Content {
    let (mut lower, length) = ([0; 12], ending.len());
    if !ending.starts_with(b".") || length > lower.len() {
        return Content::Page;
    }
    lower.iter_mut().zip(ending).for_each(|(to, byte)| *to = byte.to_ascii_lowercase());
    match &lower[1..length] {
        b"css" | b"js" | b"mjs" | b"map" | b"wasm" | b"png" | b"jpg" | b"jpeg" | b"gif"
        | b"svg" | b"webp" | b"avif" | b"ico" | b"bmp" | b"woff" | b"woff2" | b"ttf" | b"otf"
        | b"eot" | b"txt" | b"pdf" | b"webmanifest" => Content::Asset,
        b"mp4" | b"m4v" | b"mov" | b"webm" | b"mp3" | b"m4a" | b"ogg" | b"wav" | b"zip" | b"gz"
        | b"tgz" | b"xz" | b"7z" | b"iso" | b"dmg" | b"exe" | b"msi" | b"apk" => Content::Download,
        _ => Content::Page,
    }
}

/// FNV-1a, from `state` on, mixed so that any of its bits will do.
#[inline]
pub(super) fn hash(state: u64, text: &[u8]) -> u64 {
    let step = |state: u64, &byte: &u8| (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    mix(text.iter().fold(state, step), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_queries_do_not_part_routes() {
        let mut routes = Routes::default();
        let mut same =
            |a: &str, b: &str| routes.number(a.as_bytes()) == routes.number(b.as_bytes());
        assert!(same("GET /item/12?a=/b.css HTTP/1.1", "GET /item/9f2c1a HTTP/1.0"));
        assert!(same("/blog/how-pools-grow", "/blog/why-queues-form"));
        assert!(same("/img/a/logo.png", "/img/b.png?v=2"));
        assert!(!same("GET /item/12", "POST /item/12"));
        assert!(!same("/api/v1/users", "/api/v2/users"));
        assert!(!same("/img/a.png", "/thumbnails/a.png"));
        assert!(!same("search", "checkout"));
    }

    #[test]
    fn files_are_still_told_from_pages_beyond_the_limit() {
        let mut routes = Routes::default();
        for index in 0..2 * MOST {
            routes.number(format!("scan{index}").as_bytes());
        }
        let numbers =
            ["/a.php", "/v1.2/page", "/a.CSS", "/a.mp4"].map(|it| routes.number(it.as_bytes()));
        let contents = numbers.map(|number| routes.contents[usize::from(number)]);
        assert_eq!(contents, [Content::Page, Content::Page, Content::Asset, Content::Download]);
    }
}
